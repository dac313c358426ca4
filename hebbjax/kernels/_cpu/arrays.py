"""Lookups and reductions in the forms that XLA vectorises. Each equals one `jax.numpy` call."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, Shaped

from hebbjax.kernels.equations import Sparse

stored = lax.optimization_barrier
"""Its argument, computed once. XLA would compute anything cheap again inside each reader."""

_IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_VECTOR_LANES = 8
_COLUMN_SLICES, _POINT_SLICES = 32, 16


def take(table: Shaped[Array, "rows *row"], rows: Int[Array, "*index"]) -> Shaped[Array, "..."]:
    """`table[rows]`, for indices known to be in bounds."""
    return table.at[rows].get(**_IN_BOUNDS)


def take_from_rows(
    table: Shaped[Array, "rows columns"], columns: Int[Array, "entries rows"]
) -> Shaped[Array, "entries rows"]:
    """`table[row, columns[:, row]]` for each row."""
    return take(table.reshape(-1), jnp.arange(len(table))[None] * table.shape[1] + columns)


def add_up(terms: Iterable[Array]) -> Array:
    """A sum of a few terms, which fuses with its neighbours where `jnp.sum` would not."""
    return functools.reduce(operator.add, terms)


def short_sum(values: Array, axis: int = -1) -> Array:
    """`values.sum(axis)` for a short axis, written out."""
    return add_up(jnp.unstack(values, axis=axis))


def min_over_columns(
    value: Callable[..., Array], *tables: Shaped[Array, "#rows columns"]
) -> Shaped[Array, " rows"]:
    """`value(*tables).min(axis=1)` for an elementwise `value`, without storing its result."""
    columns = tables[0].shape[1]
    width = min(columns, max(_VECTOR_LANES, -(-columns // _COLUMN_SLICES)))
    return functools.reduce(jnp.minimum, _slices(value, tables, width)).min(axis=1)


def min_over_points(
    value: Callable[..., Array], *tables: Shaped[Array, "batch points #columns"]
) -> Shaped[Array, "batch columns"]:
    """The same along the middle axis, which is folded over itself until one row is left."""
    rows = -(-tables[0].shape[1] // _POINT_SLICES)
    folded = stored(functools.reduce(jnp.minimum, _slices(value, tables, rows)))
    return folded[:, 0] if rows == 1 else min_over_points(lambda part: part, folded)


def _slices(value: Callable[..., Array], tables: tuple[Array, ...], size: int) -> Iterator[Array]:
    """The last slice of axis 1 may overlap the one before, which a minimum does not mind."""
    length = tables[0].shape[1]
    for start in (min(start, length - size) for start in range(0, length, size)):
        yield value(*(lax.slice_in_dim(table, start, start + size, axis=1) for table in tables))


@jax.custom_jvp
def positive_max(values: Float[Array, "rows columns"]) -> Float[Array, " rows"]:
    """`values.max(axis=1)` where that is positive, and some other non-positive value elsewhere."""
    inverted = min_over_columns(lambda part: ~lax.bitcast_convert_type(part, jnp.int32), values)
    return lax.bitcast_convert_type(~inverted, jnp.float32)


@positive_max.defjvp
def _positive_max_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return jax.jvp(lambda values: values.max(axis=1), primals, tangents)


def pool(
    columns: Int[Array, "groups rows entries"],
    values: Shaped[Array, "groups rows entries"],
    width: int,
    combine: Literal["add", "max"],
) -> Shaped[Array, "rows {width}"]:
    """Combines each row's values into the columns they name, starting from zeros."""
    rows = columns.shape[1]
    starts = jnp.arange(rows)[None, :, None] * width
    cells = jnp.zeros(rows * width, values.dtype).at[starts + columns]
    return getattr(cells, combine)(values, **_IN_BOUNDS).reshape(rows, width)


def sum_over_sets(vectors: Sparse, width: int) -> Float[Array, "neurons {width}"]:
    columns, values = (part.reshape(-1, part.shape[2], 1) for part in vectors)
    return pool(columns, values, width, "add")
