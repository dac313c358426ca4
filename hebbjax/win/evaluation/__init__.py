"""Scoring a win predictor, beside baselines."""
