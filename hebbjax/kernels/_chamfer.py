"""The smooth-L1 Chamfer loss (equations 12 and 13)."""

import functools
from typing import Literal

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hebbjax.kernels import equations
from hebbjax.kernels._cpu.arrays import add_up, take
from hebbjax.kernels._forms import Form, in_best_form
from hebbjax.kernels._sets import clean_sets, pad_axis, point_tags, tagged_index
from hebbjax.kernels.equations import Nearest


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
    offsets = a - _select(b, in_best_form(functools.partial(_nearest, a, b, b_mask)))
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
    form: Form,
) -> Int[Array, "batch a_points"]:
    """Compares a piece of `a` with a piece of `b` at a time."""
    a, b = lax.stop_gradient((a, b))
    (batch, points, dim), room = a.shape, b.shape[1]
    pieces = form.pieces(points, room)
    length = -(-points // pieces)
    sets = b, b_mask, point_tags(b), lax.broadcasted_iota(jnp.int32, b_mask.shape, 0)

    def nearest_to(piece: Float[Array, "batch dim length"]) -> Array:
        def search(targets: Array, mask: Array, tags: Array, set_index: Array) -> Nearest:
            x, targets = take(piece, set_index[:, 0]), jnp.where(mask[..., None], targets, jnp.inf)
            x, targets = form.stored((x, targets.mT))
            offsets = (targets[:, axis, :, None] - x[:, None, axis] for axis in range(dim))
            return form.nearest_point(add_up(map(_smooth_l1, offsets)), tags[..., None])

        return equations.nearest_point(*form.map_over_pieces(search, *sets, width=length)).tag

    cut = pad_axis(a, 1, pieces * length).reshape(batch, pieces, length, dim)
    tags = lax.map(nearest_to, cut.transpose(1, 0, 3, 2)).swapaxes(0, 1)
    return tagged_index(tags.reshape(batch, pieces * length)[:, :points], room)


def _select(
    points: Float[Array, "batch points dim"], index: Int[Array, "batch chosen"]
) -> Float[Array, "batch chosen dim"]:
    def compare(points: Array, index: Array) -> Array:
        # A gather's gradient is a scatter, which a GPU serialises when points share a neighbour.
        chosen = index[..., None] == jnp.arange(points.shape[1])[None, None]
        return jnp.where(chosen[..., None], points[:, None], 0).sum(axis=2)

    # Or the gradient would keep a value for each pair of points, even on a CPU that never fills it.
    return lax.platform_dependent(
        points, index, cpu=jax.vmap(take), default=jax.checkpoint(compare, prevent_cse=False)
    )
