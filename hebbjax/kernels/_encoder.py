"""The k-winners-take-all encoder (sections II-A and II-C)."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from hebbjax.kernels._reductions import (
    add_up,
    map_over_pieces,
    pool,
    positive_max,
    stored,
    stored_transpose,
    take,
)
from hebbjax.kernels._sets import clean_sets
from hebbjax.kernels._winners import check_k, lowest_keys, to_keys

Weights = Sequence[Float[ArrayLike, "_neurons _inputs"]]
"""One matrix a layer."""

Winners = Literal["distance", "dot"]
"""What makes a neuron win: weights nearest to the input, or the largest product with it."""


class Sparse(NamedTuple):
    """Vectors with a few non-zero entries each: where they are, and what they are."""

    columns: Int[Array, "*entries"]
    values: Float[Array, "*entries"]


class Layer(NamedTuple):
    """A layer's weights, in the form that sparse inputs read fastest."""

    by_input: Float[Array, "inputs neurons"]
    squared_norms: Float[Array, " neurons"]


class LayerPass(NamedTuple):
    """What a layer computed, with the points of all sets on the last axis of each `Sparse`."""

    inputs: Sparse
    keys: UInt32[Array, "points neurons"]
    outputs: Sparse
    fired: Bool[Array, "k points"]


def init_weights(
    sizes: Sequence[int] = (2, 32, 128, 256), *, key: PRNGKeyArray
) -> list[Float[Array, "_neurons _inputs"]]:
    """Weights uniform in ±1/sqrt(inputs). `sizes` is the points' dimension, then each width."""
    keys = jax.random.split(key, len(sizes) - 1)
    return [
        jax.random.uniform(key, (neurons, inputs), jnp.float32, -1, 1) / inputs**0.5
        for key, (inputs, neurons) in zip(keys, itertools.pairwise(sizes), strict=True)
    ]


@functools.partial(jax.jit, static_argnames=("k", "winners"))
def encode(
    weights: Weights,
    points: Float[ArrayLike, "batch points dim"],
    mask: Bool[ArrayLike, "batch points"],
    k: int = 5,
    *,
    winners: Winners = "distance",
) -> Float[Array, "batch neurons"]:
    """Encodes each point set as one vector.

    A layer computes ReLU(Wx), divides each point's vector by its largest entry, and keeps the k
    neurons whose weights are nearest to x. The code is the maximum over points of the last layer.
    An empty set has the zero code.

    Args:
        weights: One (neurons, inputs) matrix a layer.
        points: Padded sets. The padding may hold anything.
        mask: Which points are live.
        k: Winners a point, in every layer. Static under `jax.jit`.
        winners: "dot" picks them by the largest Wx, which the paper argues against. Static too.
    """
    points, mask = clean_sets(points, mask)
    layers = prepare_layers(weights, points.shape[2], k)

    def encode_chunk(points: Array, mask: Array) -> Array:
        *_, last = run_layers(layers, points, mask, k, winners)
        columns, values = (array.reshape(k, *mask.shape) for array in last.outputs)
        return pool(columns, values, last.keys.shape[1], "max")

    return map_over_pieces(encode_chunk, points, mask, cells_per_point=widest(layers)).max(axis=1)


@jax.jit
def encode_dense(
    weights: Weights,
    points: Float[ArrayLike, "batch points dim"],
    mask: Bool[ArrayLike, "batch points"],
) -> Float[Array, "batch neurons"]:
    """`encode` without k-WTA, as in the paper's untrained and self-supervised baselines."""
    x, mask = clean_sets(points, mask)
    # Padding is 0 and there are no biases, so it stays 0 and never tops a maximum.
    for matrix in weights:
        x = jax.nn.relu(x @ jnp.asarray(matrix, jnp.float32).T)
        largest = x.max(axis=2, keepdims=True)
        x /= jnp.where(largest > 0, largest, 1)
    return x.max(axis=1)


def prepare_layers(weights: Weights, dim: int, k: int) -> list[Layer]:
    """Checks that the layers fit together, and lays their weights out."""
    matrices = [jnp.asarray(matrix, jnp.float32) for matrix in weights]
    shapes = [matrix.shape for matrix in matrices]
    inputs = [dim, *(shape[0] for shape in shapes)]
    if not shapes or any(shape[1:] != (size,) for shape, size in zip(shapes, inputs, strict=False)):
        raise ValueError(
            f"weights of shapes {shapes} do not chain as (neurons, inputs) from {dim}-D points"
        )
    check_k(k, min(inputs[1:]))
    # The select is a fence. Without it, XLA's CPU backend hands all that follows the sum to a
    # library, which stores each gathered row of weights before it multiplies.
    norms = [jnp.sum(matrix**2, axis=1) for matrix in matrices]
    return [
        Layer(stored_transpose(matrix), jnp.where(norm < 0, 0, norm))
        for matrix, norm in zip(matrices, norms, strict=True)
    ]


def widest(layers: Sequence[Layer]) -> int:
    return max(len(layer.squared_norms) for layer in layers)


def run_layers(
    layers: Sequence[Layer],
    points: Float[Array, "batch points dim"],
    mask: Bool[Array, "batch points"],
    k: int,
    win_by: Winners,
) -> Iterator[LayerPass]:
    """The forward pass. It has no matrix product, so no device's rounding mode picks a winner."""
    if win_by not in ("distance", "dot"):
        raise ValueError(f"winners must be 'distance' or 'dot'; got {win_by!r}")
    live = mask.reshape(-1)
    coordinates = points.reshape(-1, points.shape[2]).T
    inputs = Sparse(lax.broadcasted_iota(jnp.int32, coordinates.shape, 0), coordinates)
    for depth, layer in enumerate(layers):
        distances = _distances(layer, inputs) if depth else _exact_distances(layer, coordinates)
        keys = stored(to_keys(distances, live[:, None]))
        # Computing the drives twice is cheaper than storing them; the barrier keeps the two apart.
        all_drives = _drives(layer, lax.optimization_barrier(inputs))
        largest = positive_max(all_drives)
        ranked = to_keys(largest[:, None] - all_drives) if win_by == "dot" else keys
        winners = lowest_keys(ranked, k)
        drives = lax.map(functools.partial(_drive_of, layer, inputs), winners)
        fired = (drives > 0) & live[None]
        outputs = Sparse(winners, jnp.where(fired, drives, 0) / jnp.where(fired, largest[None], 1))
        yield LayerPass(inputs, keys, outputs, fired)
        inputs = outputs


def _drives(layer: Layer, inputs: Sparse) -> Float[Array, "points neurons"]:
    """Wx, from the non-zero entries of x alone."""
    terms = zip(*inputs, strict=True)
    return add_up(value[:, None] * take(layer.by_input, column) for column, value in terms)


def _drive_of(
    layer: Layer, inputs: Sparse, neuron: Int[Array, " points"]
) -> Float[Array, " points"]:
    """One entry of Wx for each point."""
    flat, neurons = layer.by_input.reshape(-1), len(layer.squared_norms)
    terms = zip(*inputs, strict=True)
    return add_up(value * take(flat, column * neurons + neuron) for column, value in terms)


def _distances(layer: Layer, inputs: Sparse) -> Float[Array, "points neurons"]:
    """|x - w|², expanded. A hidden layer's inputs lie in [0, 1], so little cancels."""
    input_norms = add_up(value**2 for value in inputs.values)
    return input_norms[:, None] + layer.squared_norms[None] - 2 * _drives(layer, inputs)


def _exact_distances(
    layer: Layer, coordinates: Float[Array, "dim points"]
) -> Float[Array, "points neurons"]:
    """|x - w|² from differences, which stays right far from the origin."""
    axes = zip(coordinates, layer.by_input, strict=True)
    return add_up((x[:, None] - w[None]) ** 2 for x, w in axes)
