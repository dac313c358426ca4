"""Recordings of a simulated skirmish: data for demos and a load for benchmarks, never evidence."""

from hebbjax.data.simulator.record import PAPER_FRAMES, PAPER_SPACING, PAPER_UNITS, simulate

__all__ = ["PAPER_FRAMES", "PAPER_SPACING", "PAPER_UNITS", "simulate"]
