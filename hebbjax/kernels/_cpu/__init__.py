"""`equations`, arranged for XLA's CPU backend. BUILD_NOTES.md explains the arrangements."""
