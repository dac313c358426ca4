"""The code to beat: counts of points on a grid."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from hebbjax.data import Recording
from hebbjax.data.recording import extent
from hebbjax.data.space import common_types
from hebbjax.models.counting.inputs import MOST_TYPES
from hebbjax.models.counting.layer import draw
from hebbjax.models.model import PointSets

_MOST_OWNERS = 4


class Histogram(NamedTuple):
    """Like a counting layer's, its codes are the square roots of counts.

    Attributes:
        owners: Each has a grid of its own.
        type_names: Each has one count.
    """

    box: Float[np.ndarray, "2 dim"]
    cells: tuple[int, ...]
    owners: tuple[int, ...]
    type_names: tuple[str, ...]

    @classmethod
    def fit(cls, recordings: Sequence[Recording], size: int, labels: Sequence[str] = ()) -> Self:
        """The finest grid over the points that makes at most `size` numbers, with these labels."""
        owners: tuple[int, ...] = ()
        if "owners" in labels:
            given = np.concatenate([r.owners for r in recordings])
            distinct, counts = np.unique(given, return_counts=True)
            owners = tuple(distinct[np.argsort(-counts)][: min(_MOST_OWNERS, size // 2)].tolist())
        names = common_types(recordings)[: min(MOST_TYPES, size // 2) * ("types" in labels)]
        box = extent(np.concatenate([recording.points for recording in recordings]))
        cells, most = np.ones(box.shape[1], int), (size - len(names)) // max(1, len(owners))
        while (fits := cells.prod() // cells * (cells + 1) <= most).any():
            cells[np.argmax(np.where(fits, np.ptp(box, axis=0) / cells, -1))] += 1
        return cls(box, tuple(cells.tolist()), owners, names)

    def encode(self, sets: Recording) -> Float[np.ndarray, "sets size"]:
        shares = (sets.points - self.box[0]) / np.maximum(np.ptp(self.box, axis=0), 1e-300)
        bins = np.minimum(shares * self.cells, np.subtract(self.cells, 1)).astype(int)
        cells, size = bins @ self._strides, int(np.prod(self.cells))
        frames = np.arange(len(sets)).repeat(sets.counts)
        counts = [
            np.bincount((frames * size + cells)[rows], minlength=len(sets) * size).reshape(-1, size)
            for rows in [sets.owners == owner for owner in self.owners] or [slice(None)]
        ]
        for name in self.type_names:
            is_named = (np.array(sets.type_names) == name)[sets.types]
            counts.append(np.bincount(frames[is_named], minlength=len(sets))[:, None])
        return np.sqrt(np.hstack(counts))

    def decode(self, codes: Float[np.ndarray, "sets size"], counts: Sequence[int]) -> PointSets:
        """Points at the centres of their cells."""
        bins = np.arange(np.prod(self.cells))[:, None] // self._strides % self.cells
        centres = self.box[0] + (bins + 0.5) / self.cells * np.ptp(self.box, axis=0)
        places = np.tile(centres, (max(1, len(self.owners)), 1))
        return [draw(places, c[: len(places)], n) for c, n in zip(codes, counts, strict=True)]

    @property
    def _strides(self) -> np.ndarray:
        return np.cumprod([1, *self.cells[:-1]])
