"""Recordings of moving point sets, and the ways to get them. Nothing here imports JAX."""

from hebbjax.data.recording import MAP_CELLS, Origin, Recording, same_spacing
from hebbjax.data.simulator import simulate
from hebbjax.data.sources import read_recording, read_recordings
from hebbjax.data.storage import load_recording, save_recording
from hebbjax.data.summary import summarise
from hebbjax.data.tables.columns import TableOptions

__all__ = [
    "MAP_CELLS",
    "Origin",
    "Recording",
    "TableOptions",
    "load_recording",
    "read_recording",
    "read_recordings",
    "same_spacing",
    "save_recording",
    "simulate",
    "summarise",
]
