"""Learning rules: the interface, and the named ones. docs/extending.md shows how to write one."""

from hebbjax.kernels.rules import *  # noqa: F403
