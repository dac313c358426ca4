"""The forward pass on sparse inputs: past the first layer, Wx is a sum of k rows of a table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, UInt32

from hebbjax.kernels._cpu.arrays import add_up, pool, positive_max, stored, take, take_from_rows
from hebbjax.kernels._cpu.search import lowest_keys, nearest_key, strongest_first, to_keys
from hebbjax.kernels.equations import Matrices, Sparse, Tally, Winners


class Layer(NamedTuple):
    """A layer's weights, in the form that sparse inputs read fastest."""

    by_input: Float[Array, "inputs neurons"]
    squared_norms: Float[Array, " neurons"]


class _LayerPass(NamedTuple):
    """The points of all sets lie on the last axis of each `Sparse`."""

    inputs: Sparse
    keys: UInt32[Array, "points neurons"]
    outputs: Sparse
    fired: Bool[Array, "k points"]


def lay_out(weights: Matrices) -> list[Layer]:
    return stored([Layer(matrix.T, jnp.sum(matrix**2, axis=1)) for matrix in weights])


def encode(
    layers: Sequence[Layer], points: Float[Array, "batch points dim"], k: int, win_by: Winners
) -> Float[Array, "batch neurons"]:
    *_, last = _forward(layers, points, jnp.ones(points.shape[:2], bool), k, win_by)
    columns, values = (part.reshape(k, *points.shape[:2]) for part in last.outputs)
    return pool(columns, values, last.keys.shape[1], "max")


def tally(
    layers: Sequence[Layer],
    points: Float[Array, "batch points dim"],
    mask: Bool[Array, "batch points"],
    tags: UInt32[Array, "batch points"],
    k: int,
    win_by: Winners,
) -> list[Tally]:
    def by_set(array: Array) -> Array:
        return array.reshape(len(array), *mask.shape)

    tallies = []
    for inputs, keys, outputs, fired in _forward(layers, points, mask, k, win_by):
        neurons = keys.shape[1]
        firings = pool(by_set(outputs.columns), by_set(fired).astype(jnp.float32), neurons, "add")
        nearest = nearest_key(keys.reshape(*mask.shape, neurons), tags[..., None])
        inputs = Sparse(*(by_set(part).swapaxes(0, 1) for part in inputs))
        tallies.append(Tally(firings, nearest, inputs))
    return tallies


def _forward(
    layers: Sequence[Layer],
    points: Float[Array, "batch points dim"],
    mask: Bool[Array, "batch points"],
    k: int,
    win_by: Winners,
) -> Iterator[_LayerPass]:
    coordinates = points.reshape(-1, points.shape[2]).T
    inputs = Sparse(lax.broadcasted_iota(jnp.int32, coordinates.shape, 0), coordinates)
    for depth, layer in enumerate(layers):
        terms = [(x[:, None], take(layer.by_input, at)) for at, x in zip(*inputs, strict=True)]
        all_drives = stored(add_up(x * w for x, w in terms))
        if depth:
            norms = add_up(x**2 for x, _ in terms) + layer.squared_norms[None]
            distances = norms - 2 * all_drives
        else:
            axes = zip(coordinates, layer.by_input, strict=True)
            distances = add_up((x[:, None] - w[None]) ** 2 for x, w in axes)
        keys = to_keys(jnp.where(mask.reshape(-1, 1), distances, jnp.inf))
        ranked = keys if win_by == "distance" else strongest_first(all_drives)
        winners = lowest_keys(ranked, k)
        drives = take_from_rows(all_drives, winners)
        fired = drives > 0
        values = jnp.where(fired, drives, 0) / jnp.where(fired, positive_max(all_drives)[None], 1)
        outputs = stored(Sparse(winners, values))
        yield _LayerPass(inputs, keys, outputs, fired)
        inputs = outputs
