"""Working out which point in one frame is which in the next, from positions alone."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from hebbjax.data.recording import Recording
from hebbjax.data.tracking.geometry import length, nearest
from hebbjax.data.tracking.tracks import Tracks
from hebbjax.data.windows import spread, window_starts

_CANDIDATES = 4
# How many strides from where it was expected a point is still found.
_REACH = 2.5
# A point that stopped costs as much as one that missed its course by this share of its step.
_STOP = 0.55
_STRIDE_FRAMES, _RECENT_FRAMES = 200, 6
_STRIDE_QUANTILE = 0.9


def link(recording: Recording, stride: float) -> Recording:
    """The recording with ids worked out from its positions, using no later frame for any.

    Args:
        stride: How far a briskly moving point goes from one frame to the next.
    """
    ids = np.arange(len(recording.points))
    points = recording.points / stride
    steps = np.zeros_like(points)
    for frame in window_starts(recording, 2).tolist():
        before, after = recording.rows(frame), recording.rows(frame + 1)
        earlier, later = _match(points[before], steps[before], points[after])
        earlier, later = earlier + before.start, later + after.start
        ids[later] = ids[earlier]
        steps[later] = points[later] - points[earlier]
    return dataclasses.replace(recording, ids=ids)


def measure_stride(recordings: Sequence[Recording]) -> float | None:
    """How far a briskly moving point goes in a frame, or None if nothing moves."""
    pairs = [window.frames() for window in _some_windows(recordings, 2)]

    def measure(guess: float) -> float:
        lengths = [np.empty(0)]
        for before, after in pairs:
            earlier, later = _match(before / guess, np.zeros_like(before), after / guess)
            lengths.append(length(after[later] - before[earlier]))
        moves = np.concatenate(lengths)
        return float(np.quantile(moves[moves > 0], _STRIDE_QUANTILE)) if moves.any() else 0.0

    # The first guess is too large to rule any link out; the second rules out the wildest.
    size = max((np.ptp(np.concatenate(pair)) for pair in pairs if sum(map(len, pair))), default=0)
    guess = measure(size) if size else 0.0
    if not guess:
        return None
    # Where most points only jitter, the few that travel must still be within reach.
    return max(measure(guess) or guess, _travelling_step(recordings, size) / 2)


def measure_recent_stride(history: Recording) -> float | None:
    """`measure_stride` for the last few frames, which follows their ids if they have any."""
    recent = history.select(slice(-_RECENT_FRAMES, None))
    if recent.ids is None:
        return measure_stride([recent])
    moves = length(Tracks.of(recent).steps())
    return float(np.quantile(moves[moves > 0], _STRIDE_QUANTILE)) if moves.any() else None


def _some_windows(recordings: Sequence[Recording], frames: int) -> list[Recording]:
    places = [(i, first) for i, r in enumerate(recordings) for first in window_starts(r, frames)]
    chosen = spread(np.array(places), _STRIDE_FRAMES)
    return [recordings[index].select(slice(first, first + frames)) for index, first in chosen]


def _travelling_step(recordings: Sequence[Recording], size: float) -> float:
    """The step length below which most of the distance covered on a steady course is covered."""
    steady = [np.zeros(1)]
    for window in _some_windows(recordings, 3):
        past = Tracks.of(link(window, size)).ago(np.arange(3))
        newer, older = past[:, 0] - past[:, 1], past[:, 1] - past[:, 2]
        steady.append(length(newer)[length(newer - older) < length(newer) / 4])
    steps = np.sort(np.concatenate(steady))
    return float(steps[np.searchsorted(steps.cumsum(), _STRIDE_QUANTILE * steps.sum())])


def _match(
    before: Float[np.ndarray, "before dim"],
    steps: Float[np.ndarray, "before dim"],
    after: Float[np.ndarray, "after dim"],
) -> tuple[Int[np.ndarray, " links"], Int[np.ndarray, " links"]]:
    """One-to-one links, best first, given that each point either kept its course or stopped.

    Least total cost would be slower, and would shift a whole queue by one place when one leaves.
    """
    if not (len(before) and len(after)):
        return np.empty(0, int), np.empty(0, int)
    misses, candidates = nearest(after, before + steps, _CANDIDATES)
    moves = after.take(candidates, axis=0) - before[:, None]
    costs = np.minimum(misses, np.sqrt(length(moves) ** 2 + (_STOP * length(steps)[:, None]) ** 2))
    earlier, later = np.repeat(np.arange(len(before)), costs.shape[1]), candidates.ravel()
    order = np.argsort(costs, axis=None)[: np.count_nonzero(costs <= _REACH)]
    earlier, later = earlier[order], later[order]
    successor, predecessor = np.full(len(before), -1), np.full(len(after), -1)
    while len(earlier):
        # An offer stands if it is the best left for both of its points.
        best = _is_first(earlier, len(before)) & _is_first(later, len(after))
        successor[earlier[best]], predecessor[later[best]] = later[best], earlier[best]
        left = (successor[earlier] < 0) & (predecessor[later] < 0)
        earlier, later = earlier[left], later[left]
    linked = np.flatnonzero(successor >= 0)
    return linked, successor[linked]


def _is_first(values: Int[np.ndarray, " offers"], size: int) -> Bool[np.ndarray, " offers"]:
    places, first = np.arange(len(values)), np.full(size, len(values))
    np.minimum.at(first, values, places)
    return first[values] == places
