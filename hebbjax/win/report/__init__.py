"""The win predictor's tables and charts."""
