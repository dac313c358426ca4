"""Choosing by distance: each point's k nearest neurons, and each neuron's nearest point.

Both work on keys, the bits of a squared distance read as an unsigned integer. Keys order as the
distances do, their minimum is one instruction, and their top bit is free to rule one out.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from hebbjax.kernels._reductions import (
    HIGHEST,
    least_with_tag,
    map_in_chunks,
    min_over_columns,
    pad_axis,
    stored,
    take,
)

_TOP_BIT = np.uint32(1 << 31)
_FARTHEST = np.uint32((1 << 31) - 1)
_WIDE, _GROUP = 1024, 32


def to_keys(
    distances: Float[Array, "*shape"], live: Bool[Array, "*#shape"] | bool = True
) -> UInt32[Array, "*shape"]:
    """Keys for non-negative distances. Those that are not `live` come after all others."""
    bits = lax.bitcast_convert_type(jnp.abs(lax.stop_gradient(distances)), jnp.uint32)
    return bits | jnp.where(live, np.uint32(0), _FARTHEST)


def lowest_keys(keys: UInt32[Array, "points neurons"], k: int) -> Int[Array, "{k} points"]:
    """Where each point's k lowest keys are, lowest index first among equals."""
    points, neurons = keys.shape
    if neurons < max(_WIDE, 2 * k * _GROUP):
        return _select(keys, jnp.arange(neurons, dtype=jnp.uint32)[None], k)
    # The winners lie in the k groups of neighbours with the lowest minima, so one pass will do.
    groups = -(-neurons // _GROUP)
    grouped = pad_axis(keys, 1, groups * _GROUP, _FARTHEST).reshape(-1, _GROUP)
    best = lowest_keys(stored(grouped.min(axis=1)).reshape(points, groups), k).T
    candidates = take(grouped, jnp.arange(points)[:, None] * groups + best)
    index = (best[..., None] * _GROUP + jnp.arange(_GROUP)[None, None]).astype(jnp.uint32)
    keys, index = (stored(a).reshape(points, k * _GROUP) for a in (candidates, index))
    return _select(keys, index, k)


def _select(
    keys: UInt32[Array, "points columns"], index: UInt32[Array, "#points columns"], k: int
) -> Int[Array, "{k} points"]:
    """The keys are only read. Striking winners out would make the cores fight over cache lines."""
    points = len(keys)

    def next_winner(rank: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        last_key, after_last, winners = state

        def unless_won(keys: Array, index: Array) -> Array:
            # For the winners so far, this difference wraps round and so has its top bit set.
            excess = keys - last_key[:, None] - (index < after_last[:, None]).astype(jnp.uint32)
            return keys | (excess & _TOP_BIT)

        lowest = min_over_columns(unless_won, keys, index)
        first = jnp.where(lowest == last_key, after_last, 0)

        def past_first(keys: Array, index: Array) -> Array:
            return jnp.where(keys == lowest[:, None], index - first[:, None], HIGHEST)

        winner = first + min_over_columns(past_first, keys, index)
        return lowest, winner + 1, winners.at[rank].set(winner.astype(jnp.int32))

    none = jnp.zeros(points, jnp.uint32)
    return lax.fori_loop(0, k, next_winner, (none, none, jnp.zeros((k, points), jnp.int32)))[2]


@functools.partial(jax.jit, static_argnames="k")
def k_winners(distances: Float[Array, "*points neurons"], k: int = 5) -> Int[Array, "*points {k}"]:
    """The indices of the k lowest of each row of non-negative distances, nearest first.

    There are always exactly k: among equal distances, the lowest index wins.
    """
    *points, neurons = distances.shape
    check_k(k, neurons)
    winners = map_in_chunks(
        lambda rows: lowest_keys(to_keys(rows), k).T,
        distances.astype(jnp.float32).reshape(-1, neurons),
        cells_per_item=neurons,
    )
    return winners.reshape(*points, k)


def check_k(k: int, neurons: int) -> None:
    if not 1 <= k <= neurons:
        raise ValueError(f"k must be from 1 to {neurons}, the narrowest layer's width; got {k}")


def point_tags(points: Float[Array, "batch points dim"]) -> UInt32[Array, "batch points"]:
    """Each point's index, under a hash of its position that settles ties in `nearest_points`.

    A hash, unlike an index, picks the same point whatever order the points come in.
    """
    axis = jnp.arange(points.shape[2], dtype=jnp.uint32)[None, None]
    index = jnp.arange(points.shape[1], dtype=jnp.uint32)[None, :, None]
    bits = lax.bitcast_convert_type(lax.stop_gradient(points), jnp.uint32)
    mixed = (bits + axis) * np.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA77)
    return ((mixed & ~_index_bits(points.shape[1])) + jnp.where(axis == 0, index, 0)).sum(axis=2)


def nearest_points(
    keys: UInt32[Array, "batch points neurons"],
    tags: UInt32[Array, "batch points #neurons"],
    points: int,
) -> Int[Array, "batch neurons"]:
    """The index of each neuron's nearest candidate, in sets of `points` points."""
    return (least_with_tag(keys, tags)[1] & _index_bits(points)).astype(jnp.int32)


def _index_bits(points: int) -> np.uint32:
    return np.uint32((1 << (points - 1).bit_length()) - 1)
