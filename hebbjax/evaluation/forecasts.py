"""Scoring a trained model on frames it has not seen, beside the baselines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import tqdm
from jaxtyping import Int

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.stored import Data, Stored, open_recordings
from hebbjax.data.tracking.tracks import future_positions
from hebbjax.data.windows import forecast_moments, history_at, pad_frames, spread_frames, visit
from hebbjax.errors import InputError
from hebbjax.evaluation import baselines, statistics
from hebbjax.evaluation.metrics import displacement_errors, set_errors, set_errors_by_method
from hebbjax.models.model import Model, PointSets
from hebbjax.training import loading
from hebbjax.training import workdir as workdirs

_MOST_WINDOWS = 400
_NEAR_STEPS = 5
_MOST_FRAMES = 512


def evaluate(
    workdir: str | Path,
    data: Data | None = None,
    *,
    positions_only: bool = False,
    history: int | None = None,
) -> dict[str, Any]:
    """Scores the model in `workdir`. docs/evaluation.md describes the result, which is plain JSON.

    Args:
        data: What to score on, if not the run's held-out test frames.
        positions_only: Hide ids, owners and types from the model and the baselines.
        history: The most past frames they may see, if fewer than the model would read.
    """
    if history is not None and history < 1:
        raise InputError(f"history must be at least 1 frame, not {history}")
    workdir = Path(workdir).expanduser()
    model = loading.load_forecast_model(workdir)
    given = workdirs.load_test_recordings(workdir) if data is None else open_recordings(data)
    recordings = [model.space.admit(recording) for recording in given]
    horizon, history = model.config.data.horizon, min(history or model.memory, model.memory)
    moments = forecast_moments(recordings, model.config.data.observe, horizon, _MOST_WINDOWS)
    scores: list[dict[str, Any]] = []
    windows = visit(recordings, moments)
    for recording, frame in tqdm.tqdm(windows, "evaluate", len(moments), False, disable=None):
        past = history_at(recording, frame, history)
        if positions_only:
            past = past.unlabelled()
        ahead = recording.select(slice(frame, frame + 1 + horizon))
        scores.append(_score_window(model, past, ahead, seed=len(scores)))
    errors = jax.tree.map(lambda *windows: np.stack(windows), *scores)
    return {
        "model": model.config.model,
        "data": [
            {**workdirs.label(recording), "trained_on": seen}
            for recording, seen in zip(recordings, workdirs.trained_on(workdir, given), strict=True)
        ],
        "unit": recordings[0].unit if all(recording.unit for recording in recordings) else "",
        "spacing": model.space.spacing,
        "windows": len(moments),
        "history": history,
        "positions_only": positions_only,
        "true_counts": _is_told_counts(model),
        **{task: _summarise(methods) for task, methods in errors.items()},
        "comparisons": _compare(errors["forecast"], _overlap(moments, horizon)),
        "reconstruction_loss": reconstruction_loss(model, recordings),
        "objective": _objective(model, recordings),
    }


def _overlap(moments: Int[np.ndarray, "windows 2"], horizon: int) -> int:
    """The most windows in a row whose forecasts all share a frame."""
    times = moments[:, 0] * (moments[:, 1].max() + horizon) + moments[:, 1]
    return int(np.max(np.searchsorted(times, times + horizon) - np.arange(len(times))))


def _is_told_counts(model: Model) -> bool:
    return model.needs_counts and model.config.data.true_counts


def _score_window(model: Model, past: Recording, ahead: Recording, seed: int) -> dict[str, Any]:
    """Errors by task, method and metric. `ahead` begins with the last frame of `past`."""
    last, *truth = ahead.frames()
    steps, space = len(truth), model.space
    counts = [len(frame if _is_told_counts(model) else last) for frame in truth]
    forecasts = {
        "model": model.forecast(past, counts, seed),
        "last_frame": baselines.last_frame(past, steps),
        "constant_velocity": baselines.constant_velocity(past, steps, space.stride_of(past)),
    }
    scores = {"forecast": set_errors_by_method(forecasts, truth, space)}
    tracked = None if ahead.ids is None else future_positions(ahead, 0, steps)
    for name, forecast in forecasts.items():
        followed = name != "model" or model.follows_points
        errors = displacement_errors(forecast, tracked if followed else None)
        scores["forecast"][name]["displacement"] = errors
    if _is_told_counts(model):
        scores["paper_task"] = score_paper_task(model, past, truth, seed)
    return scores


def score_paper_task(model: Model, past: Recording, truth: PointSets, seed: int) -> dict[str, Any]:
    """Errors by method and metric on every frame after the first, with its true size known."""
    frames = past.frames(1) + truth
    forecasts = {
        "model": model.follow(past, [len(frame) for frame in frames], seed),
        "last_frame": past.frames(0, -1) + baselines.last_frame(past, len(truth)),
    }
    return set_errors_by_method(forecasts, frames, model.space)


def _summarise(methods: dict[str, dict[str, np.ndarray]]) -> dict[str, Any]:
    summaries: dict[str, Any] = {}
    for method in sorted(methods, reverse=True):
        summaries[method] = {}
        for metric, errors in methods[method].items():
            summaries[method] |= statistics.summarise(errors, metric)
    return summaries


def _compare(methods: dict[str, dict[str, np.ndarray]], block: int) -> list[dict[str, Any]]:
    ours = methods["model"]["loss"]
    return [
        {
            "baseline": name,
            "steps": steps,
            **statistics.compare(ours[:, :steps], methods[name]["loss"][:, :steps], block),
            "also_worse": _worse_metrics(methods["model"], methods[name], steps, block),
        }
        for steps in sorted({min(_NEAR_STEPS, ours.shape[1]), ours.shape[1]})
        for name in ("last_frame", "constant_velocity")
    ]


def _worse_metrics(
    ours: dict[str, np.ndarray], theirs: dict[str, np.ndarray], steps: int, block: int
) -> dict[str, float | None]:
    """The ratio on each metric but the loss by which the model loses."""
    compared = {
        metric: statistics.compare(ours[metric][:, :steps], theirs[metric][:, :steps], block)
        for metric in ("distance", "displacement")
        if not np.isnan(ours[metric][:, :steps]).all()
    }
    return {metric: result["ratio"] for metric, result in compared.items() if result["loses"]}


def reconstruction_loss(model: Model, recordings: Sequence[Stored]) -> float | None:
    """The mean loss of drawing frames from their codes, or None if the model cannot."""
    if not model.has_trained("decoder") or not all(map(model.space.holds, recordings)):
        return None
    frames = spread_sets(recordings)
    drawn = model.decode(model.encode_sets(frames), list(map(len, frames)))
    return float(set_errors(drawn, frames, model.space)["loss"].mean())


def _objective(model: Model, recordings: Sequence[Stored]) -> float | None:
    settings = model.config.encoder
    if "encoder" not in model.params or settings.winners == "all":
        return None
    sets = pad_frames([model.space.to_model(frame) for frame in spread_sets(recordings)])
    _, activity = kernels.hebbian_step(model.weights, *sets, settings.k, winners=settings.winners)
    return float(kernels.objective(activity[-1]).mean())


def spread_sets(recordings: Sequence[Stored]) -> PointSets:
    moments = spread_frames(recordings, lambda r: np.flatnonzero(r.counts), _MOST_FRAMES)
    return [r.points[r.rows(frame)].copy() for r, frame in visit(recordings, moments)]
