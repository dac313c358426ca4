"""What each stage learns, and the batches that it learns from."""
