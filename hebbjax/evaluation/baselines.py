"""Forecasts that need no training. Like the forecaster's, their rows follow the last frame's."""

import numpy as np
from jaxtyping import Float, Int

from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.data.tracking.geometry import length
from hebbjax.data.tracking.linking import link
from hebbjax.data.tracking.tracks import Tracks
from hebbjax.data.windows import spread
from hebbjax.evaluation.individuals import Truth
from hebbjax.evaluation.metrics import set_errors_by_method

type Steps = dict[int, Float[np.ndarray, "_points dim"]]
"""For some frames, the step by which each point came there."""

_LINKED_FRAMES = 8
DAMPINGS = (0.0, 0.05, 0.15, 0.25, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.97, 0.99, 1.0)
_TUNING_WINDOWS, _TUNING_POINTS = 48, 5_000


def last_steps(recording: Recording, frames: Int[np.ndarray, " frames"], stride: float) -> Steps:
    """Without ids, the frames that lead up to each are linked by their positions."""
    needed = np.unique((frames[:, None] - np.arange(_LINKED_FRAMES)).clip(0))
    excerpt = recording.select(needed)
    tracks = Tracks.of(link(excerpt, stride) if excerpt.ids is None else excerpt)
    before = np.maximum(np.arange(len(tracks.points)) - 1, tracks.first)
    steps = (tracks.points - tracks.points[before])[tracks.places]
    return {f: steps[excerpt.rows(np.searchsorted(needed, f))] for f in frames.tolist()}


def go_on(
    points: Float[np.ndarray, "points dim"],
    step: Float[np.ndarray, "points dim"],
    steps: int,
    damping: float,
) -> Float[np.ndarray, "steps points dim"]:
    """Each step is `damping` times the one before: 0 stands still, and 1 is constant velocity."""
    return points + np.cumsum(damping ** np.arange(1.0, steps + 1))[:, None, None] * step


def best_damping(recording: Recording, steps: Steps, ahead: int, space: Space) -> float:
    """The damping with the lowest loss on some of the very frames that are to be scored."""
    most = np.clip(_TUNING_POINTS // recording.counts.max(), 1, _TUNING_WINDOWS)
    losses = np.zeros(len(DAMPINGS))
    for frame in spread(np.array(list(steps)), most).tolist():
        last, *truth = recording.frames(frame, frame + 1 + ahead)
        tried = {str(x): go_on(last, steps[frame], ahead, x) for x in DAMPINGS}
        losses += [np.nansum(e["loss"]) for e in set_errors_by_method(tried, truth, space).values()]
    return DAMPINGS[losses.argmin()]


def best_damping_for_individuals(recording: Recording, steps: Steps, truth: Truth) -> float:
    """The same by each individual's own error, for which Chamfer loss damps far too much."""
    errors = np.zeros(len(DAMPINGS))
    for frame in spread(np.array(list(steps)), _TUNING_WINDOWS).tolist():
        (last,), (paths, _) = recording.frames(frame, frame + 1), truth.after(frame)
        misses = (go_on(last, steps[frame], len(paths), x) - paths for x in DAMPINGS)
        errors += [np.nansum(length(miss)) for miss in misses]
    return DAMPINGS[errors.argmin()]
