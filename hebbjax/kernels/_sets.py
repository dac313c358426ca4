"""Padded point sets, as the kernels take them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32


def clean_sets(
    points: ArrayLike, mask: ArrayLike
) -> tuple[Float[Array, "batch points dim"], Bool[Array, "batch points"]]:
    """Float32 points with room for at least one, and zeros in place of what the padding held."""
    points, mask = jnp.asarray(points, jnp.float32), jnp.asarray(mask, bool)
    if points.ndim != 3 or mask.shape != points.shape[:2]:
        raise ValueError(
            "expected points of shape (batch, points, dim) and a mask of shape (batch, points); "
            f"got {points.shape} and {mask.shape}"
        )
    length = max(1, points.shape[1])
    return pad_axis(jnp.where(mask[..., None], points, 0), 1, length), pad_axis(mask, 1, length)


def are_finite(points: Float[Array, "batch points dim"], *shared: Array) -> Bool[Array, "batch 1"]:
    """Whether all of a clean set is finite, and all of `shared` too.

    A search for the nearest passes over NaN, so the kernels use this to spoil their results.
    """
    finite = jnp.isfinite(points).all(axis=(1, 2))[:, None]
    return (
        finite & jnp.isfinite(jnp.concatenate([a.ravel() for a in shared])).all()
        if shared
        else finite
    )


def point_tags(points: Float[Array, "batch points dim"]) -> UInt32[Array, "batch points"]:
    """Each point's index, under a hash of its position that settles ties between points.

    A hash, unlike an index, picks the same point whatever order the points come in.
    """
    _, length, dim = points.shape
    bits = lax.bitcast_convert_type(lax.stop_gradient(points).astype(jnp.float32), jnp.uint32)
    tags = jnp.arange(length, dtype=jnp.uint32)[None]
    for axis in range(dim):
        mixed = (bits[..., axis] + axis) * np.uint32(0x9E3779B1)
        tags += (mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA77) & ~_index_bits(length)
    return tags


def tagged_index(tags: UInt32[Array, "*shape"], points: int) -> Int[Array, "*shape"]:
    """The index in each of `point_tags`, for sets with room for `points`."""
    return (tags & _index_bits(points)).astype(jnp.int32)


def pad_axis(array: Array, axis: int, length: int, fill: Any = 0) -> Array:
    """Appends `fill` along `axis` up to `length`."""
    extra = [(0, length - size if i == axis else 0) for i, size in enumerate(array.shape)]
    return jnp.pad(array, extra, constant_values=fill)


def _index_bits(points: int) -> np.uint32:
    return np.uint32((1 << (points - 1).bit_length()) - 1)
