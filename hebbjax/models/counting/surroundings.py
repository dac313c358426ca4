"""What lies around each point of a set, in time that is linear in the number of points."""

import functools
import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hebbjax.data import Recording
from hebbjax.data.windows import bucket, spread

RINGS = np.array([1 / 8, 1 / 4, 1 / 2, 1, 2], np.float32)
"""The distances, in reaches, within which neighbours are counted."""

_PROBE_GAP, _PROBE_WIDTH = 0.3, 0.42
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
    steps = _PROBE_GAP * (np.arange(side) - side // 2)
    return np.array(list(itertools.product(steps, repeat=dim)), np.float32)


def survey(
    sets: Recording, reach: float
) -> tuple[Float[np.ndarray, "rows probes"], Float[np.ndarray, "rows 2 rings"]]:
    """Each point's pattern of neighbours, and how many friends and others are within each ring.

    The pattern has unit length. The counts are logarithms, and do not change as a set turns.
    """
    pieces, found = _pieces(sets, reach), []
    for group in itertools.batched(pieces, _PIECES_AT_ONCE, strict=False):
        owners, others = zip(*group, strict=True)
        neighbours = bucket(max(map(len, others)), 128)
        results = _survey(_stacked(owners, _PIECE_POINTS), _stacked(others, neighbours))
        is_point = np.arange(_PIECE_POINTS) < np.array([[len(piece)] for piece in owners])
        found.append([np.asarray(result)[: len(group)][is_point] for result in results])
    empty = (
        np.empty((0, len(probes(sets.dim))), np.float32),
        np.empty((0, 2, len(RINGS)), np.float32),
    )
    patterns, counts = map(np.concatenate, zip(empty, *found, strict=True))
    return patterns, counts


def _pieces(sets: Recording, reach: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some points of one set, and its neighbours. A row is a position, an owner and a weight."""
    for number in np.flatnonzero(sets.counts):
        points = sets.points[rows := sets.rows(number)]
        owners = np.zeros(len(points)) if sets.owners is None else _ranks(sets.owners[rows])
        table = np.column_stack(
            [(points - points.min(axis=0)) / reach, owners, np.ones(len(points))]
        )
        neighbours = table
        if len(table) > _MOST_NEIGHBOURS:  # Sorted, so that the points' order changes nothing.
            neighbours = spread(table[np.lexsort(table.T)], _MOST_NEIGHBOURS)
            neighbours[:, -1] = len(table) / _MOST_NEIGHBOURS
        for first in range(0, len(table), _PIECE_POINTS):
            yield table[first : first + _PIECE_POINTS], neighbours


def _ranks(labels: Int[np.ndarray, " points"]) -> Int[np.ndarray, " points"]:
    return np.unique(labels, return_inverse=True)[1]


def _stacked(tables: tuple[np.ndarray, ...], rows: int) -> Float[np.ndarray, "pieces columns rows"]:
    stack = np.zeros((_PIECES_AT_ONCE, tables[0].shape[1], rows), np.float32)
    for padded, table in zip(stack, tables, strict=False):
        padded[:, : len(table)] = table.T
    return stack


@jax.jit
def _survey(
    points: Float[Array, "pieces columns points"], others: Float[Array, "pieces columns others"]
) -> tuple[Float[Array, "pieces points probes"], Float[Array, "pieces points 2 rings"]]:
    def one_piece(piece: tuple[Array, Array]) -> tuple[Array, Array]:
        (ours, theirs), places = piece, probes(len(piece[0]) - 2)
        offsets, weights = theirs[:-2, None] - ours[:-2, :, None], theirs[-1]
        is_friend = ours[-2, :, None] == theirs[-2, None]
        sides = jnp.where(jnp.stack([is_friend, ~is_friend], axis=1), weights[None, None], 0)
        rings = _bump(jnp.sum(offsets**2, axis=0)[:, None] / RINGS[None, :, None] ** 2)
        counts = jnp.log1p(jnp.matmul(sides, rings.mT, precision="highest"))
        if not len(places):
            return counts[:, 0, :0], counts
        misses = (x[:, None] - c[None, :, None] for x, c in zip(offsets, places.T, strict=True))
        near = _bump(sum(miss**2 for miss in misses) / _PROBE_WIDTH**2)
        pattern = jnp.matmul(near, weights, precision="highest")
        pattern -= pattern.mean(axis=1, keepdims=True)
        return pattern / (jnp.linalg.norm(pattern, axis=1, keepdims=True) + 1e-6), counts

    if jax.default_backend() == "cpu":  # One piece's tables fit in the cache.
        return jax.lax.map(one_piece, (points, others))
    return jax.vmap(one_piece)((points, others))


def _bump(squared_distances: Array) -> Array:
    """Falls smoothly from 1 to 0 at a distance of 1."""
    return jnp.maximum(1 - squared_distances, 0) ** 2
