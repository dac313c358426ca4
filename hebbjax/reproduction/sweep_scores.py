"""The scores of a whole sweep, by cell and seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

type BySeed = Float[np.ndarray, "seeds ..."]


class SweepScores:
    """Reads `results["cells"]`, which lists each cell's `cell_scores` by seed."""

    def __init__(self, cells: dict[str, Sequence[dict[str, Any]]]) -> None:
        self._cells = cells

    def get(self, cell: str, part: str, metric: str) -> BySeed:
        """A missing value is NaN."""
        return np.array([seed[part][metric] for seed in self._cells[cell]], float)

    def objective(self, cell: str) -> BySeed:
        return self.get(cell, "validation", "objective")

    def reconstruction(self, cell: str, part: str = "validation") -> BySeed:
        return self.get(cell, part, "reconstruction_loss")

    def prediction(self, cell: str, part: str = "test") -> BySeed:
        return self.get(cell, part, "prediction")

    def curves(self, cell: str, stage: str) -> list[dict[str, list[float]]]:
        """Each seed's validation curve. They differ in length where a stage stops early."""
        return [seed["curves"][stage] for seed in self._cells[cell]]
