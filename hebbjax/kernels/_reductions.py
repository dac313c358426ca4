"""Reductions and lookups, arranged so that XLA vectorises them.

Each function equals a one-line `jax.numpy` call. BUILD_NOTES.md explains the arrangements.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PyTree, Shaped, UInt32

POINT_BLOCK = 8
"""`least_with_tag` is fastest on a multiple of this many points."""

HIGHEST = np.uint32(2**32 - 1)

_IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}

# XLA's CPU backend unrolls a reduction up to this long, and splits a longer one into slow windows.
_UNROLLED_REDUCTION = 32
_MOST_SLICES = 32

_CPU_CHUNK_CELLS = 2**19
_ACCELERATOR_CHUNK_CELLS = 2**27


def take(table: Shaped[Array, "rows *row"], rows: Int[Array, "*index"]) -> Shaped[Array, "..."]:
    """`table[rows]`, for indices known to be in bounds."""
    return table.at[rows].get(**_IN_BOUNDS)


@jax.custom_jvp
def stored(array: Shaped[Array, "*shape"]) -> Shaped[Array, "*shape"]:
    """`array`, computed once and not in each reader. It passes through a loop that never runs."""
    never = lax.optimization_barrier(jnp.int32(0))
    return lax.fori_loop(0, never, lambda i, x: x.at[(i,) * x.ndim].set(0), array)


stored.defjvps(lambda tangent, *_: tangent)


def stored_transpose(matrix: Shaped[Array, "rows columns"]) -> Shaped[Array, "columns rows"]:
    """`matrix.T`, laid out in memory. XLA would fuse a plain transpose into strided reads."""
    rows, columns = matrix.shape
    if matrix.size > _CPU_CHUNK_CELLS:
        # XLA's own copy is blocked, which pays past the cache.
        return stored(matrix.T)
    return take(matrix.reshape(-1), jnp.arange(rows)[None] * columns + jnp.arange(columns)[:, None])


def add_up(terms: Iterable[Array]) -> Array:
    """A sum of a few terms, which fuses with its neighbours where `jnp.sum` would not."""
    return functools.reduce(operator.add, terms)


def min_over_columns(
    value: Callable[..., Array], *tables: Shaped[Array, "#rows columns"]
) -> Shaped[Array, " rows"]:
    """`value(*tables).min(axis=1)` for an elementwise `value`, without storing its result."""
    columns = tables[0].shape[1]
    slices = min(_MOST_SLICES, -(-columns // _UNROLLED_REDUCTION))
    width = -(-columns // slices)
    # The last slice may overlap the one before, which a minimum does not mind.
    starts = [min(start, columns - width) for start in range(0, columns, width)]
    parts = (value(*(table[:, start : start + width] for table in tables)) for start in starts)
    return functools.reduce(jnp.minimum, parts).min(axis=1)


@jax.custom_jvp
def positive_max(values: Float[Array, "rows columns"]) -> Float[Array, " rows"]:
    """`values.max(axis=1)` where that is positive, and some other non-positive value elsewhere."""
    bits = lax.bitcast_convert_type(values, jnp.int32)
    return lax.bitcast_convert_type(~min_over_columns(jnp.invert, bits), jnp.float32)


@positive_max.defjvp
def _positive_max_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return jax.jvp(lambda values: values.max(axis=1), primals, tangents)


def least_with_tag(
    keys: UInt32[Array, "batch points columns"], tags: UInt32[Array, "batch points #columns"]
) -> tuple[UInt32[Array, "batch columns"], UInt32[Array, "batch columns"]]:
    """The lowest key along the points axis and its tag, the lowest tag among equals."""

    def lower(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
        a_first = (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
        # Not `jnp.where`: it lowers to a call, and jaxlib 0.10 crashes on one in a dead reduction.
        return lax.min(a[0], b[0]), lax.select(a_first, a[1], b[1])

    batch, points, columns = keys.shape
    pair = keys, jnp.broadcast_to(tags, keys.shape)
    while points > 1:
        block = min(points, POINT_BLOCK)
        points = -(-points // block)
        blocks = tuple(
            pad_axis(a, 1, points * block, HIGHEST).reshape(batch, points, block, columns)
            for a in pair
        )
        pair = lax.reduce(blocks, (HIGHEST, HIGHEST), lower, (2,))
    return pair[0][:, 0], pair[1][:, 0]


def pool(
    columns: Int[Array, "groups rows entries"],
    values: Shaped[Array, "groups rows entries"],
    width: int,
    combine: Literal["add", "max"],
) -> Shaped[Array, "rows {width}"]:
    """Combines each row's values into the columns they name, starting from zeros."""
    rows = columns.shape[1]

    def scatter(columns: Array, values: Array) -> Array:
        starts = jnp.arange(rows)[None, :, None] * width
        cells = jnp.zeros(rows * width, values.dtype).at[starts + columns]
        return getattr(cells, combine)(values, **_IN_BOUNDS).reshape(rows, width)

    def compare(columns: Array, values: Array) -> Array:
        # On a GPU, a scatter serialises when many entries name one cell.
        spread = jnp.where(
            columns[..., None] == lax.iota(columns.dtype, width)[None, None, None],
            values[..., None],
            0,
        )
        return (jnp.sum if combine == "add" else jnp.max)(spread, axis=(0, 2))

    return lax.platform_dependent(columns, values, cpu=scatter, default=compare)


def map_in_chunks(function: Callable[..., PyTree], *arrays: Array, cells_per_item: int) -> PyTree:
    """`function(*arrays)`, a few leading items at a time so that its tables stay in cache.

    The last chunk is filled with zeros, and their results are dropped.
    """
    items = len(arrays[0])
    chunks = _chunks_for(items, cells_per_item)
    if chunks <= 1:
        return function(*arrays)
    size = -(-items // chunks)
    chunked = [pad_axis(a, 0, chunks * size).reshape(chunks, size, *a.shape[1:]) for a in arrays]
    results = lax.map(lambda chunk: function(*chunk), chunked)
    return jax.tree.map(lambda a: a.reshape(chunks * size, *a.shape[2:])[:items], results)


def map_over_pieces(
    function: Callable[..., PyTree], *sets: Shaped[Array, "batch points ..."], cells_per_point: int
) -> PyTree:
    """`map_in_chunks` over sets, each cut into equal pieces if it alone would leave the cache.

    `function` takes pieces as if they were sets. Its results come back as (batch, pieces, ...).
    """
    batch, blocks = len(sets[0]), sets[0].shape[1] // POINT_BLOCK
    # Cutting has a cost of its own, so a piece may be twice the size of a chunk.
    pieces = _chunks_for(blocks, POINT_BLOCK * cells_per_point // 2)
    length = -(-blocks // pieces) * POINT_BLOCK
    cut = (pad_axis(a, 1, pieces * length).reshape(-1, length, *a.shape[2:]) for a in sets)
    results = map_in_chunks(function, *cut, cells_per_item=length * cells_per_point)
    return jax.tree.map(lambda a: a.reshape(batch, pieces, *a.shape[1:]), results)


def _chunks_for(items: int, cells_per_item: int) -> int:
    budget = _CPU_CHUNK_CELLS if jax.default_backend() == "cpu" else _ACCELERATOR_CHUNK_CELLS
    return -(-items // max(1, budget // max(1, cells_per_item)))


def pad_axis(array: Array, axis: int, length: int, fill: Any = 0) -> Array:
    """Appends `fill` along `axis` up to `length`."""
    extra = [(0, length - size if i == axis else 0) for i, size in enumerate(array.shape)]
    return jnp.pad(array, extra, constant_values=fill)
