"""What lies around each point of a set, in time that is linear in the number of points."""

import functools
import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hebbjax.data import Recording
from hebbjax.data.windows import spread
from hebbjax.kernels import short_sum

RINGS = np.array([1 / 8, 1 / 4, 1 / 2, 1, 2], np.float32)
"""The distances, in reaches, within which neighbours are counted."""

_IS_FRIEND = np.repeat([True, False], len(RINGS))
# Probes lie up to this many reaches away along each axis, and each sees just past the next.
_PROBE_SPAN, _PROBE_OVERLAP = 0.46, 0.1
_MOST_PROBES = 27
_PIECE_POINTS, _PIECES_AT_ONCE = 32, 64
# In a larger set, this many points stand for all.
_MOST_NEIGHBOURS = 256


@functools.cache
def probes(dim: int) -> Float[np.ndarray, "probes dim"]:
    """Where a point looks, in reaches: on a small grid around it.

    Past three dimensions such a grid would be huge and nearly empty, so there is none.
    """
    side = next((side for side in (5, 3) if side**dim <= _MOST_PROBES), 0)
    if not side:
        return np.empty((0, dim), np.float32)
    steps = np.linspace(-_PROBE_SPAN, _PROBE_SPAN, side)
    return np.array(list(itertools.product(steps, repeat=dim)), np.float32)


def survey(
    sets: Recording, reach: float
) -> tuple[Float[np.ndarray, "rows probes"], Float[np.ndarray, "rows 2 rings"]]:
    """Each point's pattern of neighbours, and how many friends and others are within each ring.

    The pattern has unit length. The counts are logarithms, and do not change as a set turns.
    """
    width = len(probes(sets.dim))
    patterns = np.empty((len(sets.points), width), np.float32)
    counts = np.empty((len(sets.points), 2, len(RINGS)), np.float32)
    for group in itertools.batched(_pieces(sets, reach), _PIECES_AT_ONCE, strict=False):
        firsts, tables, others = zip(*group, strict=True)
        results = _survey(_stacked(tables, _PIECE_POINTS), _stacked(others, _MOST_NEIGHBOURS))
        is_point = np.arange(_PIECE_POINTS) < np.array([[len(table)] for table in tables])
        rows = np.add.outer(firsts, np.arange(_PIECE_POINTS))[is_point]
        patterns[rows], counts[rows] = (np.asarray(x)[: len(group)][is_point] for x in results)
    return patterns, counts


def _pieces(sets: Recording, reach: float) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The first row of some points of a set, those points, and their neighbours.

    A point is a position, an owner and a weight. Sets come by size, so that little is padded.
    """
    for number in np.argsort(sets.counts)[np.count_nonzero(sets.counts == 0) :]:
        points = sets.points[rows := sets.rows(number)]
        owners = np.zeros(len(points)) if sets.owners is None else _ranks(sets.owners[rows])
        places = (points - points.mean(axis=0)) / reach
        table = neighbours = np.column_stack([places, owners, np.ones(len(points))])
        if len(table) > _MOST_NEIGHBOURS:  # Sorted, so that the points' order changes nothing.
            neighbours = spread(table[np.lexsort((*points.T, owners))], _MOST_NEIGHBOURS)
            neighbours[:, -1] = len(table) / _MOST_NEIGHBOURS
        for first in range(0, len(table), _PIECE_POINTS):
            yield rows.start + first, table[first : first + _PIECE_POINTS], neighbours


def _ranks(labels: Int[np.ndarray, " points"]) -> Int[np.ndarray, " points"]:
    return np.unique(labels, return_inverse=True)[1]


def _stacked(tables: tuple[np.ndarray, ...], rows: int) -> Float[np.ndarray, "pieces rows columns"]:
    stack = np.zeros((_PIECES_AT_ONCE, rows, tables[0].shape[1]), np.float32)
    for padded, table in zip(stack, tables, strict=False):
        padded[: len(table)] = table
    return stack


@jax.jit
def _survey(
    points: Float[Array, "pieces points columns"], others: Float[Array, "pieces others columns"]
) -> tuple[Float[Array, "pieces points probes"], Float[Array, "pieces points 2 rings"]]:
    ours, places = points.transpose(2, 0, 1), probes(points.shape[2] - 2)
    width = _PROBE_OVERLAP + float(np.diff(np.unique(places)).max(initial=0))

    def seen(other: Float[Array, "columns pieces"]) -> tuple[Array, Array]:
        """What one neighbour adds, as (probes, pieces, points) and (2 * rings, pieces, points)."""
        offsets, weight = other[:-2, :, None] - ours[:-2], other[None, -1, :, None]
        squares = short_sum(offsets**2, 0) if len(places) else jnp.sum(offsets**2, axis=0)
        is_counted = (ours[-2] == other[-2, :, None])[None] == _IS_FRIEND[:, None, None]
        rings = _bump(squares[None] * np.tile(RINGS**-2, 2)[:, None, None]) * is_counted
        axes = zip(offsets[:3], places.T, strict=False)
        misses = short_sum(
            jnp.stack([(x[None] - place[:, None, None]) ** 2 for x, place in axes]), 0
        )
        return weight * _bump(misses * width**-2), weight * rings

    def in_turn(others: Array) -> tuple[Array, Array]:
        """A CPU adds whole arrays at vector speed, and the loop skips the padding."""
        most = jnp.count_nonzero(others[:, -1].any(axis=1))
        add = lambda n, total: jax.tree.map(jnp.add, total, seen(others[n]))  # noqa: E731
        return jax.lax.fori_loop(1, most, add, seen(others[0]))

    def at_once(others: Array) -> tuple[Array, Array]:
        return jax.tree.map(lambda x: x.sum(axis=0), jax.vmap(seen)(others))

    sums = jax.lax.platform_dependent(others.transpose(1, 2, 0), cpu=in_turn, default=at_once)
    pattern, counts = (x.transpose(1, 2, 0) for x in sums)
    pattern -= pattern.sum(axis=2, keepdims=True) / max(1, len(places))
    pattern /= jnp.linalg.norm(pattern, axis=2, keepdims=True) + 1e-6
    return pattern, jnp.log1p(counts).reshape(*points.shape[:2], 2, len(RINGS))


def _bump(squared_distances: Array) -> Array:
    """Falls smoothly from 1 to 0 at a distance of 1."""
    return jnp.maximum(1 - squared_distances, 0) ** 2
