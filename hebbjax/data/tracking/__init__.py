"""Following individuals from frame to frame on the host, with or without ids."""
