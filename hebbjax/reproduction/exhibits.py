"""The frames, weights and forecasts that the paper's pictures show, as plain JSON."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.splits import Split
from hebbjax.data.stored import Stored
from hebbjax.data.windows import spread
from hebbjax.models.model import Model
from hebbjax.reproduction.cell_scores import windows
from hebbjax.reproduction.configs import MAIN

_ROLLED_OUT_STEPS = 5
_EXAMPLES = 3


def make_exhibits(load: Callable[[str], Model], split: Split) -> dict[str, Any]:
    """From one seed's test frames. Nothing is picked by its score. `load` takes a cell's name."""
    main = load(MAIN)
    recording = max(split.test, key=lambda recording: recording.counts.max())
    fullest = recording.select(recording.counts.argmax(0, keepdims=True)).load()
    exhibits = {
        "frame": {
            "name": fullest.name,
            "points": fullest.points,
            "scaled": main.space.to_model(fullest.points),
            "owners": np.zeros(len(fullest.points), int)
            if fullest.owners is None
            else fullest.owners,
        },
        "weights": {cell: load(cell).weights[0] for cell in ("wta-k5", "equation-2", MAIN)},
        "firings": {cell: _firings(load(cell), fullest) for cell in ("wta-k3", "hebbian-k3")},
        "roll_out": _roll_out({MAIN: main, "forecaster": load("forecaster")}, split.test),
        "next_frames": _next_frames({MAIN: main, "convlstm": load("convlstm")}, split.test),
    }
    return jax.tree.map(_plain, exhibits)


def _plain(value: Any) -> Any:
    array = np.asarray(value)
    return (array.astype(float).round(6) if array.dtype.kind == "f" else array).tolist()


def _firings(model: Model, frame: Recording) -> dict[str, Any]:
    """The last layer's non-zero outputs. A point alone in a set has its outputs as its code."""
    alone = model.space.to_model(frame.points)[:, None]
    mask = np.ones((len(alone), 1), bool)
    outputs = np.asarray(kernels.encode(model.weights, alone, mask, model.config.encoder.k))
    points, neurons = np.nonzero(outputs)
    values = outputs[points, neurons]
    return {"shape": list(outputs.shape), "points": points, "neurons": neurons, "values": values}


def _forecasts(models: dict[str, Model], past: Recording, truth: Sequence[Any]) -> dict[str, Any]:
    counts = [len(frame) for frame in truth]
    return {"truth": truth} | {name: model.forecast(past, counts) for name, model in models.items()}


def _roll_out(models: dict[str, Model], test: Sequence[Stored]) -> dict[str, Any]:
    settings = models[MAIN].config.data
    forecasts = _forecasts(models, *next(windows(test, settings.observe, settings.horizon, 1)))
    steps = np.unique(spread(np.arange(settings.horizon + 1), _ROLLED_OUT_STEPS + 1).clip(1))
    frames = {name: [frames[step - 1] for step in steps] for name, frames in forecasts.items()}
    return {"steps": steps, "frames": frames}


def _next_frames(models: dict[str, Model], test: Sequence[Stored]) -> list[dict[str, Any]]:
    return [
        {name: frames[0] for name, frames in _forecasts(models, past, truth).items()}
        for past, truth in windows(test, models[MAIN].config.data.observe, 1, _EXAMPLES)
    ]
