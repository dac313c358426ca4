"""How far apart two point sets are."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from jaxtyping import Float
from scipy.spatial import cKDTree

from hebbjax.data.space import Space
from hebbjax.data.tracking.geometry import length, search_tree
from hebbjax.errors import InputError
from hebbjax.models.model import PointSets

_PAIRS_AT_ONCE = 2**20
# For smaller frames, threads spend more time waiting for the interpreter than searching.
_THREADED_POINTS = 1_000

type Errors = dict[str, Float[np.ndarray, " _frames"]]


def set_errors(predicted: PointSets, truth: PointSets, space: Space) -> Errors:
    """Each frame's `loss` and `distance`, or NaN where either set is empty.

    The loss is the paper's Chamfer loss, on scaled positions. The distance is from a point to
    the nearest in the other set, in the data's own units, averaged over both directions.
    """
    return set_errors_by_method({"": predicted}, truth, space)[""]


def set_errors_by_method(
    forecasts: Mapping[str, PointSets], truth: PointSets, space: Space
) -> dict[str, Errors]:
    """`set_errors` for several forecasts of the same frames, which are indexed only once."""

    def score_frame(actual: np.ndarray, *predicted: np.ndarray) -> np.ndarray:
        if not all(np.isfinite(points).all() for points in predicted):
            raise InputError("the forecast has positions that are not finite")
        errors, target = np.full((len(predicted), 2), np.nan), search_tree(actual / space.scale)
        for method, points in enumerate(predicted):
            if len(points) and len(actual):
                tree = search_tree(points / space.scale)
                errors[method] = np.add(_one_way(tree, target), _one_way(target, tree))
        return errors

    with ThreadPoolExecutor() as threads:
        each = threads.map if max(map(len, truth)) >= _THREADED_POINTS else map
        errors = np.stack(list(each(score_frame, truth, *forecasts.values())), axis=2)
    return {
        method: {"loss": loss, "distance": distance / 2 * space.scale}
        for method, (loss, distance) in zip(forecasts, errors, strict=True)
    }


def displacement_errors(
    forecast: PointSets, tracked: Float[np.ndarray, "points steps dim"] | None
) -> Float[np.ndarray, " steps"]:
    """The mean distance of each individual from its own true position, or NaN if none is known."""
    if tracked is None:
        return np.full(len(forecast), np.nan)
    distances = length(np.stack(forecast, axis=1) - tracked)
    return np.ma.masked_invalid(distances).mean(axis=0).filled(np.nan)


def _one_way(source: cKDTree, target: cKDTree) -> tuple[float, float]:
    """The mean smooth L1 loss and the mean distance from a source point to the nearest target.

    A tree keeps the time near linear in the points, where `kernels.chamfer` compares all pairs.
    """
    # In their tree's order, successive points search the same branches, which is faster.
    points, targets = source.data.take(source.indices, axis=0), target.data
    distances, _ = target.query(points)
    losses = distances**2 / 2
    # Past 1, smooth L1 is no longer half the square, and another target may be nearer by it.
    far, size = np.flatnonzero(distances > 1), max(1, _PAIRS_AT_ONCE // len(targets))
    for rows in np.split(far, range(size, len(far), size)):
        offsets = np.abs(points[rows, None] - targets[None])
        losses[rows] = np.where(offsets < 1, offsets**2 / 2, offsets - 0.5).sum(axis=2).min(axis=1)
    return losses.mean(), distances.mean()
