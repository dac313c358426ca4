"""The smooth-L1 Chamfer loss (equations 12 and 13)."""

import functools
from typing import Literal

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hebbjax.kernels._reductions import POINT_BLOCK, add_up, map_in_chunks, stored_transpose, take
from hebbjax.kernels._sets import clean_sets
from hebbjax.kernels._winners import nearest_points, point_tags, to_keys


@functools.partial(jax.jit, static_argnames=("direction", "reduction"))
def chamfer(
    a: Float[ArrayLike, "batch a_points dim"],
    b: Float[ArrayLike, "batch b_points dim"],
    a_mask: Bool[ArrayLike, "batch a_points"],
    b_mask: Bool[ArrayLike, "batch b_points"],
    *,
    direction: Literal["both", "a_to_b", "b_to_a"] = "both",
    reduction: Literal["mean", "sum"] = "mean",
) -> Float[Array, " batch"]:
    """The Chamfer loss between each pair of sets.

    Each point's smooth L1 distance to its nearest point in the other set is averaged over its own
    set, and the two directions are added. If either set is empty, loss and gradient are 0.

    Args:
        a, b: Padded sets. The padding may hold anything.
        a_mask, b_mask: Which points are live.
        direction: Whose points are charged: those of both sets, of `a`, or of `b`.
        reduction: "sum" is equation 12 as printed; the paper's figures fit only "mean".
    """
    forward, backward = (a, b, a_mask, b_mask), (b, a, b_mask, a_mask)
    directions = {"both": [forward, backward], "a_to_b": [forward], "b_to_a": [backward]}
    if direction not in directions or reduction not in ("mean", "sum"):
        raise ValueError(
            f"direction must be one of {list(directions)} and reduction 'mean' or 'sum'; "
            f"got {direction!r} and {reduction!r}"
        )

    def one_way(*sets: ArrayLike) -> Array:
        total = chamfer_per_point(*sets).sum(axis=1)
        count = jnp.sum(sets[2], axis=1, dtype=jnp.float32)
        return total / jnp.maximum(count, 1) if reduction == "mean" else total

    return add_up(one_way(*sets) for sets in directions[direction])


@jax.jit
def chamfer_per_point(
    a: Float[ArrayLike, "batch a_points dim"],
    b: Float[ArrayLike, "batch b_points dim"],
    a_mask: Bool[ArrayLike, "batch a_points"],
    b_mask: Bool[ArrayLike, "batch b_points"],
) -> Float[Array, "batch a_points"]:
    """The smooth L1 distance from each point of `a` to its nearest in `b`.

    It is 0 for padding, and where `b` is empty.
    """
    length = jnp.shape(a)[1]
    (a, a_mask), (b, b_mask) = clean_sets(a, a_mask), clean_sets(b, b_mask)
    if (a.shape[0], a.shape[2]) != (b.shape[0], b.shape[2]):
        raise ValueError(f"sets of shapes {a.shape} and {b.shape} differ in batch or dimension")
    # Only each block's least distance is ever stored.
    stored = a.shape[1] * b.shape[1] // POINT_BLOCK
    offsets = a - _select(b, map_in_chunks(_nearest, a, b, b_mask, cells_per_item=stored))
    losses = add_up(_smooth_l1(offsets[..., axis]) for axis in range(a.shape[2]))
    return jnp.where(a_mask & b_mask.any(axis=1, keepdims=True), losses, 0)[:, :length]


def _smooth_l1(offset: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    size = jnp.abs(offset)
    capped = jnp.where(size < 1, size, 1)
    return capped * (size - 0.5 * capped)


def _nearest(
    a: Float[Array, "batch a_points dim"],
    b: Float[Array, "batch b_points dim"],
    b_mask: Bool[Array, "batch b_points"],
) -> Int[Array, "batch a_points"]:
    # XLA vectorises this search only while its inner loop is short, so the mask is applied here.
    tags, targets = point_tags(b), _by_axis(jnp.where(b_mask[..., None], b, jnp.inf))

    def nearest_to_chunk(chunk: Array) -> Array:
        axes = zip(targets, _by_axis(chunk.swapaxes(0, 1)), strict=True)
        distances = add_up(_smooth_l1(target[:, :, None] - x[:, None]) for target, x in axes)
        return nearest_points(to_keys(distances), tags[..., None], b.shape[1]).T

    # A set too large for one chunk is split by points.
    stored = b_mask.size // POINT_BLOCK
    return map_in_chunks(nearest_to_chunk, a.swapaxes(0, 1), cells_per_item=stored).T


def _by_axis(points: Float[Array, "batch points dim"]) -> Float[Array, "dim batch points"]:
    return stored_transpose(points.reshape(-1, points.shape[2])).reshape(-1, *points.shape[:2])


def _select(
    points: Float[Array, "batch points dim"], index: Int[Array, "batch chosen"]
) -> Float[Array, "batch chosen dim"]:
    def compare(points: Array, index: Array) -> Array:
        # A gather's gradient is a scatter, which a GPU serialises when points share a neighbour.
        chosen = index[..., None] == jnp.arange(points.shape[1])[None, None]
        return jnp.where(chosen[..., None], points[:, None], 0).sum(axis=2)

    return lax.platform_dependent(points, index, cpu=jax.vmap(take), default=compare)
