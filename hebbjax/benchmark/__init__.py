"""What `hebbjax benchmark` runs: workloads, their times beside PyTorch, and their GPU counts."""
