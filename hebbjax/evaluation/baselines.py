"""Forecasts that need no training. Like the forecaster's, their rows follow the last frame's."""

import numpy as np

from hebbjax.data import Recording
from hebbjax.data.tracking.linking import link
from hebbjax.data.tracking.tracks import Tracks
from hebbjax.models.model import PointSets

_LINKED_FRAMES = 8


def last_frame(history: Recording, steps: int) -> PointSets:
    return history.frames(-1) * steps


def constant_velocity(history: Recording, steps: int, stride: float) -> PointSets:
    """Each point repeats its last step. Without ids, frames are linked as for the forecaster."""
    history = history.select(slice(-_LINKED_FRAMES, None))
    tracks = Tracks.of(link(history, stride) if history.ids is None else history)
    here, before = tracks.ago(np.arange(2)).swapaxes(0, 1)
    return [here + step * (here - before) for step in range(1, steps + 1)]
