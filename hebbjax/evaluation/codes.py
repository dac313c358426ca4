"""How well a model's codes keep their frames."""

from collections.abc import Sequence

import numpy as np

from hebbjax import kernels
from hebbjax.data.stored import Stored
from hebbjax.data.windows import pad_frames, spread_selections
from hebbjax.evaluation.metrics import set_errors
from hebbjax.models.model import Model, PointSets

MOST_FRAMES = 512


def reconstruction_loss(model: Model, recordings: Sequence[Stored]) -> float | None:
    """The mean loss of drawing frames from their codes, or None if the model cannot."""
    if not model.can_reconstruct or not all(map(model.space.holds, recordings)):
        return None
    parts = list(spread_selections(recordings, MOST_FRAMES))
    if model.layer and any(model.layer.describer.lacks(part) for part in parts):
        return None
    frames = [frame for part in parts for frame in part.frames()]
    drawn = model.decode(np.concatenate(list(map(model.encode, parts))), list(map(len, frames)))
    return float(set_errors(drawn, frames, model.space)["loss"].mean())


def objective(model: Model, recordings: Sequence[Stored]) -> float | None:
    """The paper's, for an encoder of the paper's kind."""
    settings = model.config.encoder
    if "encoder" not in model.params or model.layer or settings.winners == "all":
        return None
    sets = pad_frames([model.space.to_model(frame) for frame in spread_sets(recordings)])
    _, activity = kernels.hebbian_step(model.weights, *sets, settings.k, winners=settings.winners)
    return float(kernels.objective(activity[-1]).mean())


def spread_sets(recordings: Sequence[Stored]) -> PointSets:
    return [frame for part in spread_selections(recordings, MOST_FRAMES) for frame in part.frames()]
