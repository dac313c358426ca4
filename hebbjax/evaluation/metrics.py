"""How far apart two point sets are."""

import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
lazy from scipy.spatial import cKDTree

from hebbjax.data.space import Space
from hebbjax.data.tracking.geometry import search_tree
from hebbjax.data.windows import bucket
from hebbjax.errors import InputError
from hebbjax.models.model import PointSets

_PAIRS_AT_ONCE = 2**20
_MOST_COMPARED_POINTS = 256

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
    """`set_errors` for several forecasts of the same frames."""
    sets = [truth, *forecasts.values()]
    errors = None
    if max(len(frame) for frames in sets for frame in frames) <= _MOST_COMPARED_POINTS:
        errors = _by_all_pairs(sets, space.scale)
    if errors is None:
        with ThreadPoolExecutor() as threads:
            frames = threads.map(functools.partial(_by_trees, space.scale), *sets)
            errors = np.stack(list(frames), axis=2)
    return {
        method: {"loss": loss, "distance": distance / 2 * space.scale}
        for method, (loss, distance) in zip(forecasts, errors, strict=True)
    }


def _by_all_pairs(
    sets: Sequence[PointSets], scale: float
) -> Float[np.ndarray, "methods 2 frames"] | None:
    """Fast for small sets. None if a point is so far off that smooth L1 is not half the square."""
    frames = [frame for frames in sets for frame in frames]
    counts, points = np.array(list(map(len, frames))), np.concatenate(frames)
    _check_finite(points)
    mask = np.arange(bucket(counts.max())) < counts[:, None]
    padded = np.zeros((*mask.shape, points.shape[1]), np.float32)
    padded[mask] = (points - points[:1]) / scale
    shape = len(sets), -1, mask.shape[1]
    errors, farthest = _compare(padded.reshape(*shape, points.shape[1]), mask.reshape(shape))
    return None if farthest > 1 else np.asarray(errors, float)


@jax.jit
def _compare(sets: Array, masks: Array) -> tuple[Array, Array]:
    """The first of the sets are the truth. Also gives the largest squared distance."""

    def one_way(a: Array, a_mask: Array, b: Array, b_mask: Array) -> tuple[Array, Array]:
        squares = sum((a[:, None, :, i] - b[:, :, None, i]) ** 2 for i in range(a.shape[2]))
        least = jnp.where(b_mask[..., None], squares, jnp.inf).min(axis=1)
        counted = a_mask & b_mask.any(axis=1, keepdims=True)
        means = (jnp.mean(x, axis=1, where=counted) for x in (least / 2, jnp.sqrt(least)))
        return jnp.stack(list(means)), least.max(initial=0, where=counted)

    def both_ways(pair: tuple[Array, Array]) -> tuple[Array, Array]:
        there, back = one_way(*pair, sets[0], masks[0]), one_way(sets[0], masks[0], *pair)
        return there[0] + back[0], jnp.maximum(there[1], back[1])

    errors, farthest = jax.lax.map(both_ways, (sets[1:], masks[1:]))
    return errors, farthest.max()


def _by_trees(
    scale: float, actual: np.ndarray, *predicted: np.ndarray
) -> Float[np.ndarray, "methods 2"]:
    errors, target = np.full((len(predicted), 2), np.nan), search_tree(actual / scale)
    for method, points in enumerate(predicted):
        _check_finite(points)
        if len(points) and len(actual):
            tree = search_tree(points / scale)
            errors[method] = np.add(_one_way(tree, target), _one_way(target, tree))
    return errors


def _check_finite(points: np.ndarray) -> None:
    if not np.isfinite(points).all():
        raise InputError("the forecast has positions that are not finite")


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
