"""The same work in PyTorch, to compare against. Only this package imports it."""
