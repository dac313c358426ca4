"""Rebuilds a recording from a replay file alone. See docs/reconstruction.md."""

from hebbjax.data.sc2.reconstruct.record import frame_loops, play_back, reconstruct

__all__ = ["frame_loops", "play_back", "reconstruct"]
