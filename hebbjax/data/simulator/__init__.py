"""Simulated recordings: data for demos, training and benchmarks, never evidence."""

from hebbjax.data.simulator.record import PAPER_FRAMES, PAPER_SPACING, PAPER_UNITS, SCENES, simulate

__all__ = ["PAPER_FRAMES", "PAPER_SPACING", "PAPER_UNITS", "SCENES", "simulate"]
