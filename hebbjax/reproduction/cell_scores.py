"""Scoring one cell of the sweep as the paper does."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hebbjax.data import Recording
from hebbjax.data.splits import Split
from hebbjax.data.stored import Stored
from hebbjax.data.windows import forecast_moments, history_at, visit
from hebbjax.evaluation.forecasts import reconstruction_loss, score_paper_task, spread_sets
from hebbjax.evaluation.metrics import set_errors
from hebbjax.evaluation.statistics import summarise
from hebbjax.files import read_derived_json, write_json
from hebbjax.models.frame_model import FrameModel
from hebbjax.models.model import Model, PointSets
from hebbjax.training import loading
from hebbjax.training.workdir.metrics_log import read_log

_SCORES = "paper_scores.json"
_MOST_WINDOWS = {"train": 8, "validation": 24, "test": 24}


def cell_scores(folder: Path, split: Split) -> dict[str, Any]:
    """The cell's learning curves, and its losses on each part of `split`. They are kept in it."""
    path = folder / _SCORES
    if not read_derived_json(path):
        model = loading.load_forecast_model(folder)
        parts = {name: _score_part(model, name, part) for name, part in split._asdict().items()}
        records = read_log(folder)
        objectives = [r["validation_objective"] for r in records if "validation_objective" in r]
        # The paper's rules keep the epoch with the lowest.
        parts["validation"]["objective"] = min(objectives, default=None)
        if "encoder" in model.params:
            codes = model.encode(spread_sets(split.validation))
            parts["validation"]["neurons_used"] = np.count_nonzero(codes) / len(codes)
        write_json(path, parts | {"curves": _curves(records)})
    return read_derived_json(path)


def windows(
    recordings: Sequence[Stored], observe: int, ahead: int, most: int
) -> Iterator[tuple[Recording, PointSets]]:
    """Evenly spread windows with something to forecast: the past's positions, and what follows."""
    for recording, last in visit(recordings, forecast_moments(recordings, observe, ahead, most)):
        past = history_at(recording, last, observe).unlabelled()
        yield past, recording.frames(last + 1, last + 1 + ahead)


def _score_part(model: Model, part: str, recordings: Sequence[Stored]) -> dict[str, Any]:
    settings, losses = model.config.data, []
    chosen = windows(recordings, settings.observe, settings.horizon, _MOST_WINDOWS[part])
    for seed, (past, truth) in enumerate(chosen):
        errors = score_paper_task(model, past, truth, seed)
        window = {"prediction": errors["model"]["loss"], "last_frame": errors["last_frame"]["loss"]}
        if isinstance(model, FrameModel):
            window["prediction_by_pixels"] = _told_pixel_counts(model, past, truth)
        losses.append(window)
    scores = {"reconstruction_loss": reconstruction_loss(model, recordings)}
    for name in losses[0]:
        scores |= summarise(np.stack([window[name] for window in losses]), name)
    return scores


def _told_pixel_counts(model: FrameModel, past: Recording, truth: PointSets) -> np.ndarray:
    """On a coarse grid many points share a pixel, and asking for one pixel each is a handicap."""
    frames, last = past.frames(1) + truth, model.config.convlstm.size - 1
    counts = [len(np.unique(np.rint(model.space.to_model(f) * last), axis=0)) for f in frames]
    return set_errors(model.follow(past, counts), frames, model.space)["loss"]


def _curves(records: list[dict[str, Any]]) -> dict[str, dict[str, list[float]]]:
    """Each stage's steps, and its validation score at each."""
    curves: dict[str, dict[str, list[Any]]] = {}
    for record in records:
        curve = curves.setdefault(record["stage"], {"steps": [], "scores": []})
        curve["steps"].append(record["step"])
        curve["scores"].append(record.get("validation_objective", record.get("validation_loss")))
    return curves
