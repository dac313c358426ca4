"""The paper's encoder in plain form: dense arrays, and one line for each step of its text.

GPUs and TPUs run this. A CPU runs `_cpu`, which computes the same and is tested against it. Points
must be 0 where they are not live, and any float type will do.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

type Winners = Literal["distance", "dot"]
"""What makes a neuron win: weights nearest to the input, or the largest product with it."""

type Matrices = Sequence[Float[Array, "_neurons _inputs"]]


class Sparse(NamedTuple):
    """Vectors with a few non-zero entries each: where they are, and what they are."""

    columns: Int[Array, "*entries"]
    values: Float[Array, "*entries"]


class Nearest(NamedTuple):
    """The nearest point's squared distance, and its tag from `point_tags`."""

    distance: Float[Array, "batch columns"]
    tag: UInt32[Array, "batch columns"]


class Tally(NamedTuple):
    """What a layer keeps of each set for learning. `inputs` is (batch, entries, points)."""

    firings: Float[Array, "batch neurons"]
    nearest: Nearest
    inputs: Sparse


class LayerPass(NamedTuple):
    drives: Float[Array, "batch points neurons"]
    distances: Float[Array, "batch points neurons"]
    winners: Int[Array, "batch points k"]
    outputs: Float[Array, "batch points neurons"]


def forward(
    weights: Matrices, x: Float[Array, "batch points dim"], k: int, win_by: Winners
) -> Iterator[LayerPass]:
    """Each layer in turn (sections II-A and II-C). Padding is 0, and without biases stays so."""
    for depth, w in enumerate(weights):
        drives, distances = (_from_products if depth else _from_differences)(w, x)
        winners = k_winners(distances if win_by == "distance" else -drives, k)
        won = sum(winners[..., rank, None] == jnp.arange(len(w))[None, None] for rank in range(k))
        x = jnp.asarray(won, x.dtype) * activation(drives)
        yield LayerPass(drives, distances, winners, x)


def activation(drives: Float[Array, "*points neurons"]) -> Float[Array, "*points neurons"]:
    """ReLU, with each point's vector divided by its largest entry.

    One drive that is not finite makes the whole vector NaN, and so everything that follows from it.
    """
    largest = jnp.where(jnp.isfinite(drives), drives, jnp.inf).max(axis=-1, keepdims=True)
    divisor = jnp.where(largest < jnp.inf, largest, jnp.nan)
    return jax.nn.relu(drives) / jnp.where(divisor <= 0, 1, divisor)


def k_winners(distances: Float[Array, "*points neurons"], k: int) -> Int[Array, "*points {k}"]:
    """The k nearest neurons, nearest first, and the lowest index first among equals."""
    return lax.top_k(-lax.stop_gradient(distances), k)[1]


def encode(
    weights: Matrices, points: Float[Array, "batch points dim"], k: int, win_by: Winners
) -> Float[Array, "batch neurons"]:
    """The code: each last-layer neuron's largest output over the set."""
    *_, last = forward(weights, points, k, win_by)
    return last.outputs.max(axis=1)


def tally(
    weights: Matrices,
    points: Float[Array, "batch points dim"],
    mask: Bool[Array, "batch points"],
    tags: UInt32[Array, "batch points"],
    k: int,
    win_by: Winners,
) -> list[Tally]:
    """For each neuron, how often it fired (equation 6) and its nearest point (equation 3)."""
    inputs, tallies = Sparse(lax.broadcasted_iota(jnp.int32, points.mT.shape, 1), points.mT), []
    for _, distances, winners, outputs in forward(weights, points, k, win_by):
        firings = jnp.sign(outputs).sum(axis=1)
        nearest = nearest_point(jnp.where(mask[..., None], distances, jnp.inf), tags[..., None])
        tallies.append(Tally(firings, nearest, inputs))
        inputs = Sparse(winners.mT, jnp.take_along_axis(outputs.mT, winners.mT, 1, mode="clip"))
    return tallies


def nearest_point(
    distances: Float[Array, "batch points columns"], tags: UInt32[Array, "batch points #columns"]
) -> Nearest:
    """The least distance over points, and the lowest tag among equals."""

    def nearer(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
        a_first = (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
        # Not `jnp.where`, which lowers to a call. jaxlib aborts on one in an unused reduction.
        return lax.min(a[0], b[0]), lax.select(a_first, a[1], b[1])

    pairs = lax.stop_gradient(distances), jnp.broadcast_to(tags, distances.shape)
    last = jnp.array(jnp.inf, distances.dtype), ~jnp.uint32(0)
    return Nearest(*lax.reduce(pairs, last, nearer, (1,)))


def sum_over_sets(vectors: Sparse, width: int) -> Float[Array, "neurons {width}"]:
    """Adds up each neuron's vectors, given as (batch, entries, neurons) arrays."""
    # A comparison, because a GPU serialises a scatter in which many entries name one cell.
    here = vectors.columns[..., None] == jnp.arange(width)[None, None, None]
    return jnp.where(here, vectors.values[..., None], 0).sum(axis=(0, 1))


def _from_differences(
    w: Float[Array, "neurons dim"], x: Float[Array, "batch points dim"]
) -> tuple[Float[Array, "batch points neurons"], Float[Array, "batch points neurons"]]:
    """Wx and |x - w|² of the first layer. Differences stay right far from the origin."""
    axes = [(x[..., axis, None], w[None, None, :, axis]) for axis in range(w.shape[1])]
    zero = jnp.zeros((), x.dtype)
    return sum((x * w for x, w in axes), zero), sum(((x - w) ** 2 for x, w in axes), zero)


def _from_products(
    w: Float[Array, "neurons inputs"], x: Float[Array, "batch points inputs"]
) -> tuple[Float[Array, "batch points neurons"], Float[Array, "batch points neurons"]]:
    """The same for a hidden layer, whose inputs lie in [0, 1], so that little cancels."""
    drives = jnp.matmul(x, w.T, precision="highest")  # TF32 would change winners.
    norms = jnp.sum(x**2, axis=2, keepdims=True) + jnp.sum(w**2, axis=1)[None, None]
    return drives, jnp.abs(norms - 2 * drives)
