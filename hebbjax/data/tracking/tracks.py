"""A history's points arranged by individual, so that following one is index arithmetic."""

import dataclasses
import functools
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from hebbjax.data.recording import Recording


@dataclasses.dataclass(frozen=True)
class Tracks:
    """Unbroken tracks end to end, each oldest first. One that vanishes and returns makes two.

    Attributes:
        rows: Each place's row in the recording.
        ages: How many frames before the last each place is.
        first, last: Where each place's own track begins and ends.
        current: The places of the last frame's points, in that frame's order.
    """

    points: Float[np.ndarray, "places dim"]
    rows: Int[np.ndarray, " places"]
    ages: Int[np.ndarray, " places"]
    first: Int[np.ndarray, " places"]
    last: Int[np.ndarray, " places"]
    current: Int[np.ndarray, " points"]

    @classmethod
    def of(cls, history: Recording, unit: float = 1.0) -> Self:
        """The tracks of a history that has ids, with positions in multiples of `unit`."""
        assert history.ids is not None
        rows = np.argsort(history.ids, kind="stable")
        ages = np.repeat(history.ticks[-1] - history.ticks, history.counts)[rows]
        begins = np.ones(len(rows), bool)
        begins[1:] = (np.diff(history.ids[rows]) != 0) | (np.diff(ages) != -1)
        edges, track = np.append(np.flatnonzero(begins), len(rows)), np.cumsum(begins) - 1
        current = np.flatnonzero(ages == 0)
        current = current[np.argsort(rows[current])]
        points = history.points[rows] / unit
        return cls(points, rows, ages, edges[track], edges[track + 1] - 1, current)

    @functools.cached_property
    def places(self) -> Int[np.ndarray, " places"]:
        """The place of each row of the recording."""
        return np.argsort(self.rows)

    def ago(self, frames: Int[np.ndarray, " lags"]) -> Float[np.ndarray, "points lags dim"]:
        """Where each current point was some frames ago, or where its track began."""
        return self.points[
            np.maximum(self.current[:, None] - frames, self.first[self.current, None])
        ]

    def steps(self) -> Float[np.ndarray, "steps dim"]:
        """Every move of every track from one frame to the next."""
        return np.diff(self.points, axis=0)[np.diff(self.first) == 0]

    def along(
        self, places: Int[np.ndarray, "*batch"], frames: Float[np.ndarray, "*batch times"]
    ) -> Float[np.ndarray, "*batch times dim"]:
        """Positions some frames after `places`, going straight on past either end of a track."""
        at = places[..., None] + frames
        below = np.clip(at, self.first[places, None], self.last[places, None] - 1).astype(int)
        beyond = at - below
        axes = [x.take(below) + beyond * np.diff(x).take(below) for x in self.points.T.copy()]
        return np.moveaxis(np.stack(axes), 0, -1)

    def alike(
        self, labels: Int[np.ndarray, " rows"] | None, places: Int[np.ndarray, "points n"]
    ) -> Int[np.ndarray, "points n"]:
        """1 where a place has the same label as its current point, -1 where not, 0 if unknown."""
        if labels is None:
            return np.zeros_like(places)
        return np.where(labels[self.rows[places]] == labels[self.rows[self.current, None]], 1, -1)


def future_positions(
    recording: Recording, frame: int, steps: int
) -> Float[np.ndarray, "points steps dim"]:
    """Where each point of `frame` is in each of the next frames, by id; NaN where it is absent."""
    assert recording.ids is not None
    ids = recording.ids[recording.rows(frame)]
    later = slice(recording.offsets[frame + 1], recording.offsets[frame + 1 + steps])
    step = np.repeat(np.arange(steps), np.diff(recording.offsets[frame + 1 : frame + 2 + steps]))
    order = np.argsort(ids)
    point = order[np.searchsorted(ids, recording.ids[later], sorter=order).clip(max=len(ids) - 1)]
    same = ids[point] == recording.ids[later]
    positions = np.full((len(ids), steps, recording.dim), np.nan)
    positions[point[same], step[same]] = recording.points[later][same]
    return positions
