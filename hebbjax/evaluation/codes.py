"""How well a model's codes keep their frames."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.data.stored import Stored
from hebbjax.data.windows import pad_frames, spread, spread_selections
from hebbjax.evaluation.metrics import set_errors
from hebbjax.models.counting.inputs import lacking_labels
from hebbjax.models.model import Model, PointSets

type Decode = Callable[[np.ndarray, list[int]], PointSets]

MOST_FRAMES = 512


def reconstruction_loss(model: Model, recordings: Sequence[Stored]) -> float | None:
    """The mean loss of drawing frames from their codes, or None if the model cannot."""
    if not model.can_reconstruct or not all(map(model.space.holds, recordings)):
        return None
    parts = list(spread_selections(recordings, MOST_FRAMES))
    if (layer := model.layer) and any(
        lacking_labels(layer.describer.emphasis, part) for part in parts
    ):
        return None
    codes = np.concatenate(list(map(model.encode, parts)))
    return drawing_loss(parts, codes, model.decode, model.space)


def drawing_loss(
    parts: Sequence[Recording], codes: Float[np.ndarray, "sets size"], decode: Decode, space: Space
) -> float:
    """The mean loss of drawing sets from their codes, on an even sample if they are many."""
    sets = [frame for part in parts for frame in part.frames()]
    chosen = spread(np.arange(len(sets)), MOST_FRAMES)
    truth = [sets[number] for number in chosen]
    drawn = decode(codes[chosen], list(map(len, truth)))
    return float(set_errors(drawn, truth, space)["loss"].mean())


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
