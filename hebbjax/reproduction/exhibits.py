"""The frames, weights and forecasts that the paper's pictures show, as plain JSON."""

from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.splits import Split
from hebbjax.data.stored import Stored
from hebbjax.data.windows import spread
from hebbjax.models.model import Model, PointSets
from hebbjax.reproduction.configs import MAIN
from hebbjax.reproduction.scores import Results, windows
from hebbjax.training.loading import load_forecast_model

_ROLLED_OUT_STEPS = 5
_EXAMPLES = 3
_DECIMALS = 6
_SHOWN_CELLS = MAIN, "wta-k5", "equation-2", "wta-k3", "hebbian-k3", "default", "convlstm"


def make_exhibits(cells: Path, split: Split) -> Results:
    """From the test frames of the one seed whose folder is `cells`. No score picks an example."""
    models = {cell: load_forecast_model(cells / cell) for cell in _SHOWN_CELLS}
    recording = max(split.test, key=lambda recording: recording.counts.max())
    fullest = recording.select(recording.counts.argmax(0, keepdims=True)).load()
    owners = np.zeros(len(fullest.points), int) if fullest.owners is None else fullest.owners
    exhibits = {
        "frame": {
            "name": fullest.name,
            "points": fullest.points,
            "scaled": models[MAIN].space.to_model(fullest.points),
            "owners": owners,
        },
        "weights": {cell: models[cell].weights[0] for cell in ("wta-k5", "equation-2", MAIN)},
        "firings": {cell: _firings(models[cell], fullest) for cell in ("wta-k3", "hebbian-k3")},
        "roll_out": _roll_out(models, split.test),
        "next_frames": [
            {name: frames[0] for name, frames in _forecasts(models, "convlstm", *window).items()}
            for window in windows(split.test, models[MAIN].config.data.observe, 1, _EXAMPLES)
        ],
    }
    return jax.tree.map(_plain, exhibits)


def _plain(value: object) -> object:
    array = np.asarray(value)
    return (array.astype(float).round(_DECIMALS) if array.dtype.kind == "f" else array).tolist()


def _firings(model: Model, frame: Recording) -> Results:
    """The last layer's non-zero outputs. A point alone in a set has its outputs as its code."""
    alone = model.space.to_model(frame.points)[:, None]
    mask = np.ones((len(alone), 1), bool)
    outputs = np.asarray(kernels.encode(model.weights, alone, mask, model.config.encoder.k))
    points, neurons = np.nonzero(outputs)
    values = outputs[points, neurons]
    return {"shape": list(outputs.shape), "points": points, "neurons": neurons, "values": values}


def _forecasts(models: dict[str, Model], rival: str, past: Recording, truth: PointSets) -> Results:
    counts = [len(frame) for frame in truth]
    return {"truth": truth} | {cell: models[cell].forecast(past, counts) for cell in (MAIN, rival)}


def _roll_out(models: dict[str, Model], test: Sequence[Stored]) -> Results:
    settings = models[MAIN].config.data
    (window,) = windows(test, settings.observe, settings.horizon, 1)
    steps = np.unique(spread(np.arange(settings.horizon + 1), _ROLLED_OUT_STEPS + 1).clip(1))
    shown = _forecasts(models, "default", *window).items()
    return {"steps": steps, "frames": {name: [f[s - 1] for s in steps] for name, f in shown}}
