"""How far apart two point sets are."""

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from hebbjax.data.geometry import length
from hebbjax.data.space import Space
from hebbjax.errors import InputError
from hebbjax.models.model import PointSets

_PAIRS_AT_ONCE = 2**20


def set_errors(
    predicted: PointSets, truth: PointSets, space: Space
) -> dict[str, Float[np.ndarray, " frames"]]:
    """Each frame's `loss` and `distance`, or NaN where either set is empty.

    The loss is the paper's Chamfer loss, on scaled positions. The distance is from a point to
    the nearest in the other set, in the data's own units, averaged over both directions.
    """
    errors = np.full((2, len(truth)), np.nan)
    for frame, (a, b) in enumerate(zip(predicted, truth, strict=True)):
        if not (np.isfinite(a).all() and np.isfinite(b).all()):
            raise InputError("the forecast has positions that are not finite")
        if len(a) and len(b):
            a, b = a / space.scale, b / space.scale
            errors[:, frame] = np.add(_one_way(a, b), _one_way(b, a))
    return {"loss": errors[0], "distance": errors[1] / 2 * space.scale}


def displacement_errors(
    forecast: PointSets, tracked: Float[np.ndarray, "points steps dim"] | None
) -> Float[np.ndarray, " steps"]:
    """The mean distance of each individual from its own true position, or NaN if none is known."""
    if tracked is None:
        return np.full(len(forecast), np.nan)
    distances = length(np.stack(forecast, axis=1) - tracked)
    return np.ma.masked_invalid(distances).mean(axis=0).filled(np.nan)


def _one_way(
    points: Float[np.ndarray, "points dim"], targets: Float[np.ndarray, "targets dim"]
) -> tuple[float, float]:
    """The mean smooth L1 loss and the mean distance to the nearest target.

    A tree keeps the time near linear in the points, where `kernels.chamfer` compares all pairs.
    """
    distances, _ = KDTree(targets).query(points)
    losses = distances**2 / 2
    # Past 1, smooth L1 is no longer half the square, and another target may be nearer by it.
    far, size = np.flatnonzero(distances > 1), max(1, _PAIRS_AT_ONCE // len(targets))
    for rows in np.split(far, range(size, len(far), size)):
        offsets = np.abs(points[rows, None] - targets[None])
        losses[rows] = np.where(offsets < 1, offsets**2 / 2, offsets - 0.5).sum(axis=2).min(axis=1)
    return losses.mean(), distances.mean()
