"""Each point's k nearest neurons, and each neuron's nearest point.

Both work on keys, the bits of a distance read as an unsigned integer. Keys order as non-negative
floats do, and their minimum is one instruction.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, Integer, UInt32

from hebbjax.kernels import equations
from hebbjax.kernels._cpu.arrays import (
    add_up,
    min_over_columns,
    min_over_points,
    stored,
    take,
    take_from_rows,
)
from hebbjax.kernels._sets import pad_axis

_HIGHEST = np.uint32(2**32 - 1)
_INFINITY = np.float32(np.inf).view(np.uint32)
_WIDE, _GROUP = 1024, 32
# For more winners than this, sorting is faster than a pass for each.
_MOST_PASSES = 64


def to_keys(distances: Float[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """They are stored, since each search reads them several times and needs the same bits."""
    return stored(lax.bitcast_convert_type(jnp.abs(lax.stop_gradient(distances)), jnp.uint32))


def strongest_first(drives: Float[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Keys that fall as drives rise. Neurons with no positive drive never fire, so they may tie."""
    positive = jnp.where(drives > 0, lax.stop_gradient(drives), 0)
    return stored(_INFINITY - lax.bitcast_convert_type(positive, jnp.uint32))


def k_winners(distances: Float[Array, "points neurons"], k: int) -> Int[Array, "points {k}"]:
    if k > _MOST_PASSES:
        return equations.k_winners(distances, k)
    keys = to_keys(distances)
    winners = lowest_keys(keys, k)
    return _sorted(winners, by=stored(take_from_rows(keys, winners))).T


def nearest_point(
    distances: Float[Array, "batch points columns"], tags: UInt32[Array, "batch points #columns"]
) -> equations.Nearest:
    return nearest_key(to_keys(distances), tags)


def nearest_key(
    keys: UInt32[Array, "batch points columns"], tags: UInt32[Array, "batch points #columns"]
) -> equations.Nearest:
    least = min_over_points(lambda keys: keys, keys)
    tag = min_over_points(
        lambda keys, tags: jnp.where(keys == least[:, None], tags, _HIGHEST), keys, tags
    )
    return equations.Nearest(lax.bitcast_convert_type(least, jnp.float32), tag)


def lowest_keys(keys: UInt32[Array, "points neurons"], k: int) -> Int[Array, "{k} points"]:
    """Where each row's k lowest keys are, in no set order. Among equals, the first ones win."""
    points, neurons = keys.shape
    if k > _MOST_PASSES:
        return equations.k_winners(lax.bitcast_convert_type(keys, jnp.float32), k).T
    if k == 1:
        least = stored(min_over_columns(lambda keys: keys, keys))[:, None]
        column = jnp.arange(neurons, dtype=jnp.int32)[None]
        first = min_over_columns(lambda key, at: jnp.where(key == least, at, neurons), keys, column)
        return stored(first)[None]
    if neurons < max(_WIDE, 2 * k * _GROUP):
        return _by_passes(keys, k)
    # The winners lie in the k groups of neighbours with the lowest minima.
    groups = -(-neurons // _GROUP)
    grouped = pad_axis(keys, 1, groups * _GROUP, _HIGHEST >> 1).reshape(-1, _GROUP)
    minima = stored(min_over_columns(lambda keys: keys, grouped))
    best = lowest_keys(minima.reshape(points, groups), k)
    best = stored(_sorted(best, by=best))
    candidates = stored(take(grouped, jnp.arange(points)[:, None] * groups + best.T))
    rank, place = jnp.divmod(_by_passes(candidates.reshape(points, k * _GROUP), k), _GROUP)
    return take_from_rows(best.T, rank) * _GROUP + place


def _by_passes(keys: UInt32[Array, "points columns"], k: int) -> Int[Array, "{k} points"]:
    """`lowest_keys` in about k + 2 passes, which only read the table.

    With its column in place of its last bits, a key is unique, and one minimum says where it is.
    Those bits can only matter among the keys that round to the same as the kth. So the places that
    these took are given out again, this time by the last bits.
    """
    points, columns = keys.shape
    column, rank = jnp.arange(columns, dtype=jnp.uint32)[None], jnp.arange(k)[:, None]
    span = np.uint32(1 << (columns - 1).bit_length())
    last_bits = span - np.uint32(1)

    def least_from(floor: Array, label: Callable[[Array, Array], Array], operand: Array) -> Array:
        # This adds 0, but XLA cannot tell. It would lift the labels out of the loop and store them.
        operand = (operand + (floor >> 31))[:, None]
        # What lies below the floor wraps round to the top.
        return floor + min_over_columns(
            lambda keys, column: (label(keys, operand) | column) - floor[:, None], keys, column
        )

    def next_rounded(floor: Array, _: None) -> tuple[Array, Array]:
        least = least_from(floor, jnp.bitwise_and, jnp.full_like(floor, ~last_bits))
        return jnp.minimum(least + 1, _HIGHEST >> 1), least

    zeros = jnp.zeros(points, jnp.uint32)
    _, rounded = lax.scan(next_rounded, zeros, length=k)
    edge = rounded[-1] & ~last_bits

    def next_exact(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        place, floor, found = state
        least = least_from(floor, lambda keys, edge: jnp.minimum(keys - edge, span) * span, edge)
        return place + 1, least + 1, jnp.where(rank == place[None], least[None], found)

    sure_places = add_up((key < edge).astype(jnp.int32) for key in rounded)
    # Padding is infinitely far from every neuron, and would take k more passes to no purpose.
    start = jnp.where(edge < _INFINITY, sure_places, k), zeros, rounded
    *_, found = lax.while_loop(lambda state: state[0].min(initial=k) < k, next_exact, start)
    return (found & last_bits).astype(jnp.int32)


def _sorted(
    values: Int[Array, "k points"], by: Integer[Array, "k points"]
) -> Int[Array, "k points"]:
    """Each point's few distinct values, in the order of `by` and then of themselves."""
    ranks = add_up(
        ((key[None] < by) | ((key[None] == by) & (value[None] < values))).astype(jnp.int32)
        for key, value in zip(by, values, strict=True)
    )
    place = jnp.arange(len(values))[:, None]
    pairs = zip(stored(ranks), values, strict=True)
    return add_up(jnp.where(rank[None] == place, value[None], 0) for rank, value in pairs)
