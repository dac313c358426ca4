"""The ids that a stream has lately seen."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

MOST_MISSED_FRAMES = 5


class _Sighting(NamedTuple):
    serial: int
    frame: int
    row: int


class Call(NamedTuple):
    """A frame's points in an order that does not depend on the one given.

    Attributes:
        serials: A small number for each id, which is new if the id is.
        missed_steps: As in `Frame`.
        has_ids: Whether ids say anything. Those that never recur only number the rows.
    """

    order: Int[np.ndarray, " points"]
    serials: Int[np.ndarray, " points"]
    missed_steps: Float[np.ndarray, "points dim"]
    has_ids: bool


class Roster:
    """Forgets an id once it has missed `MOST_MISSED_FRAMES`, so its size is bounded."""

    def __init__(self) -> None:
        self._sightings: dict[Hashable, _Sighting] = {}
        self._frames: list[tuple[np.ndarray, Sequence[Hashable]]] = []
        self._frame = self._next_serial = 0

    def call(self, points: Float[np.ndarray, "points dim"], ids: Sequence[Hashable]) -> Call:
        """Takes the next frame. `ids` is empty if it has none."""
        known = [self._sightings.get(name) for name in ids]
        serials, missed_steps = np.full(len(points), -1), np.zeros_like(points)
        serials[: len(ids)] = [seen.serial if seen else -1 for seen in known]
        for row, seen in enumerate(known):
            if seen and (ago := self._frame - seen.frame) > 1:
                missed_steps[row] = (points[row] - self._frames[-ago][0][seen.row]) / ago
        order = np.lexsort((serials, *points.T))
        new = order[serials[order] < 0]
        serials[new] = (self._next_serial + np.arange(len(new))) % (2**31 - 1)
        self._next_serial += len(new)
        before, ids_before = self._frames[-1] if self._frames else ((), ())
        has_ids = bool(ids) and (not len(before) or (bool(ids_before) and any(known)))
        self._record(points, ids, serials.tolist())
        return Call(order, serials[order].astype(np.int32), missed_steps[order], has_ids)

    def _record(self, points: np.ndarray, ids: Sequence[Hashable], serials: list[int]) -> None:
        for row, name in enumerate(ids):
            self._sightings[name] = _Sighting(serials[row], self._frame, row)
        self._frames.append((points, ids))
        self._frame += 1
        if len(self._frames) > MOST_MISSED_FRAMES + 1:
            for name in self._frames.pop(0)[1]:
                if self._sightings[name].frame < self._frame - len(self._frames):
                    del self._sightings[name]
