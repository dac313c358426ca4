"""Scoring each cell of the sweep as the paper does, and reading the scores by seed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from hebbjax.data import Recording
from hebbjax.data.splits import Split
from hebbjax.data.stored import Stored
from hebbjax.data.windows import forecast_moments, history_at, visit
from hebbjax.evaluation.codes import reconstruction_loss, spread_sets
from hebbjax.evaluation.forecasts import score_paper_task
from hebbjax.evaluation.metrics import set_errors
from hebbjax.evaluation.statistics import summarise
from hebbjax.files import read_derived_json, write_json
from hebbjax.models.frame_model import FrameModel
from hebbjax.models.model import Model, PointSets
from hebbjax.reproduction.configs import MAIN
from hebbjax.reproduction.simple_methods import best_damping, damped_loss, histogram_loss
from hebbjax.training import loading
from hebbjax.training.workdir.metrics_log import read_log

type Results = dict[str, Any]
"""What results.json holds, or a part of it. docs/reproduce.md describes it."""
type Curve = dict[str, list[float]]
"""A stage's "steps", and its validation "scores" at them."""
type BySeed = Float[np.ndarray, "seeds ..."]

MOST_WINDOWS = {"train": 8, "validation": 24, "test": 24}
_SCORES = "paper_scores.json"


class SweepScores:
    """Reads `results["cells"]`, which lists each cell's `cell_scores` by seed."""

    def __init__(self, cells: dict[str, Sequence[Results]]) -> None:
        self._cells = cells

    def get(self, cell: str, part: str, metric: str) -> BySeed:
        """A missing value or cell is NaN."""
        seeds = self._cells.get(cell) or [{}] * len(self._cells[MAIN])
        return np.array([seed.get(part, {}).get(metric) for seed in seeds], float)

    def __contains__(self, cell: object) -> bool:
        return cell in self._cells

    def objective(self, cell: str) -> BySeed:
        return self.get(cell, "validation", "objective")

    def reconstruction(self, cell: str, part: str = "validation") -> BySeed:
        return self.get(cell, part, "reconstruction_loss")

    def prediction(self, cell: str, part: str = "test") -> BySeed:
        return self.get(cell, part, "prediction")

    def curves(self, cell: str, stage: str) -> list[Curve]:
        """Each seed's validation curve. They differ in length where a stage stops early."""
        return [seed["curves"][stage] for seed in self._cells[cell]]


def cell_scores(folder: Path, split: Split) -> Results:
    """The cell's learning curves, and its losses on each part of `split`. `folder` caches them."""
    if cached := read_derived_json(folder / _SCORES):
        return cached
    model, log = loading.load_forecast_model(folder), read_log(folder)
    # The default model's cell also holds the simple methods that it is compared with.
    damping = (
        best_damping(_windows(model, "validation", split.validation), model.space)
        if model.layer
        else None
    )
    scores = {
        name: _score_part(model, name, part, damping) for name, part in split._asdict().items()
    }
    # The paper's rules keep the epoch with the lowest objective.
    objectives = [r["validation_objective"] for r in log if "validation_objective" in r]
    scores["validation"]["objective"] = min(objectives, default=None)
    if "encoder" in model.params:
        codes = model.encode(spread_sets(split.validation))
        scores["validation"]["neurons_used"] = np.count_nonzero(codes) / len(codes)
    write_json(folder / _SCORES, scores := scores | {"curves": _curves(log)})
    return scores


def windows(
    recordings: Sequence[Stored], observe: int, ahead: int, most: int
) -> Iterator[tuple[Recording, PointSets]]:
    """Evenly spaced windows with something to forecast: the past's positions, and what follows."""
    for recording, last in visit(recordings, forecast_moments(recordings, observe, ahead, most)):
        past = history_at(recording, last, observe).unlabelled()
        yield past, recording.frames(last + 1, last + 1 + ahead)


def _windows(
    model: Model, part: str, recordings: Sequence[Stored]
) -> list[tuple[Recording, PointSets]]:
    settings = model.config.data
    return list(windows(recordings, settings.observe, settings.horizon, MOST_WINDOWS[part]))


def _score_part(
    model: Model, part: str, recordings: Sequence[Stored], damping: float | None
) -> Results:
    losses = []
    for seed, (past, truth) in enumerate(_windows(model, part, recordings)):
        errors = score_paper_task(model, past, truth, seed)
        window = {"prediction": errors["model"]["loss"], "last_frame": errors["last_frame"]["loss"]}
        if isinstance(model, FrameModel):
            window["prediction_by_pixels"] = _loss_by_pixels(model, past, truth)
        if damping is not None:
            window["damped_velocity"] = damped_loss(past, truth, model.space, damping)
        losses.append(window)
    scores = {"reconstruction_loss": reconstruction_loss(model, recordings)}
    if model.layer:
        scores["histogram_loss"] = histogram_loss(recordings, len(model.weights[0]), model.space)
    if model.config.model == "paper" and not model.has_trained("lstm"):
        scores["prediction"] = None
    for name in [name for name in losses[0] if name not in scores]:
        scores |= summarise(np.stack([window[name] for window in losses]), name)
    return scores


def _loss_by_pixels(model: FrameModel, past: Recording, truth: PointSets) -> np.ndarray:
    """The loss when told how many pixels are occupied: on a coarse grid, many points share one."""
    frames, last = past.frames(1) + truth, model.config.convlstm.size - 1
    counts = [len(np.unique(np.rint(model.space.to_model(f) * last), axis=0)) for f in frames]
    return set_errors(model.follow(past, counts), frames, model.space)["loss"]


def _curves(log: list[Results]) -> dict[str, Curve]:
    curves: dict[str, Results] = {}
    for record in log:
        curve = curves.setdefault(record["stage"], {"steps": [], "scores": []})
        curve["steps"].append(record["step"])
        curve["scores"].append(record.get("validation_objective", record.get("validation_loss")))
    return curves
