"""A Hebbian memory: one competitive layer that learns, as it watches, what follows each input.

An instar moves each winner toward its inputs, an outstar moves its outputs toward what happened,
and inputs that no neuron is near take over the least used ones. No rule needs a gradient.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from hebbjax.kernels._cpu.arrays import add_up, short_sum
from hebbjax.kernels._forms import Form, in_best_form

# A mean over at most this many observations keeps adapting.
_LONGEST_MEAN = 30.0
_USAGE_STEPS = 300
# With more axes than this, distances come from a matrix product.
_MOST_WRITTEN_OUT = 24


class Memory(NamedTuple):
    """Its size never changes. A neuron whose count is 0 is free.

    Attributes:
        weights: Each neuron's mean input.
        counts: How many inputs that mean is over.
        outputs: Each neuron's mean target in each of several slots, such as steps ahead.
        output_counts: How many targets each of those means is over.
        usage: A fading count of each neuron's wins.
        ages: How many steps of `instar` each neuron has had since it was recruited.
    """

    weights: Float[Array, "neurons inputs"]
    counts: Float[Array, " neurons"]
    outputs: Float[Array, "neurons slots outputs"]
    output_counts: Float[Array, "neurons slots"]
    usage: Float[Array, " neurons"]
    ages: Int[Array, " neurons"]


class Matches(NamedTuple):
    """Each query's winners, nearest first. Where there are too few, the distance is infinite."""

    indices: Int[Array, "queries k"]
    squared_distances: Float[Array, "queries k"]


def init_memory(neurons: int, inputs: int, slots: int, outputs: int) -> Memory:
    """Starts a memory.

    Args:
        neurons: How many it has. That never changes.
        inputs: The size of an input.
        slots, outputs: Each neuron learns `slots` targets, each of `outputs` numbers.

    Returns:
        A `Memory` in which every neuron is free.

    Examples:
        >>> memory.init_memory(neurons=8, inputs=2, slots=5, outputs=2).outputs.shape
        (8, 5, 2)
    """
    shapes = (inputs,), (), (slots, outputs), (slots,), ()
    weights, counts, means, mean_counts, usage = (
        jnp.zeros((neurons, *shape), jnp.float32) for shape in shapes
    )
    return Memory(weights, counts, means, mean_counts, usage, jnp.zeros(neurons, jnp.int32))


def nearest(
    queries: Float[Array, "queries dim"],
    keys: Float[Array, "keys dim"],
    usable: Bool[Array, " keys"],
    k: int,
) -> Matches:
    """k-WTA: each query's k nearest usable keys, found in a fixed amount of memory.

    Args:
        queries, keys: Such as inputs, and a memory's `weights`.
        usable: Which keys compete, such as a memory's `counts > 0`.
        k: Winners a query.

    Returns:
        Their `indices` and `squared_distances`, nearest first. A missing one is infinitely far.

    Examples:
        >>> found = memory.nearest(jnp.array([[0.0, 2.0]]), jnp.eye(2), jnp.ones(2, bool), k=2)
        >>> found.indices.tolist(), found.squared_distances.tolist()
        ([[1, 0]], [[1.0, 5.0]])
    """

    def search_in(form: Form) -> Array:
        by_axis = form.stored(jnp.where(usable[None], keys.T, jnp.inf))

        def search(rows: Array) -> Array:
            if len(by_axis) > _MOST_WRITTEN_OUT:
                return form.k_winners(_by_products(rows, keys, usable), k)
            offsets = (rows[:, axis, None] - key[None] for axis, key in enumerate(by_axis))
            return form.k_winners(add_up(offset**2 for offset in offsets), k)

        return form.map_in_chunks(search, queries, most_items=form.most_points(len(keys)))

    indices = in_best_form(search_in)
    squares = (queries[:, None] - keys[indices]) ** 2
    distances = squares.sum(axis=2) if keys.shape[1] > _MOST_WRITTEN_OUT else short_sum(squares)
    return Matches(indices, jnp.where(usable[indices], distances, jnp.inf))


def recruit(
    memory: Memory,
    inputs: Float[Array, "points inputs"],
    novelty: Float[Array, " points"],
    most: int,
) -> tuple[Memory, Int[Array, " points"]]:
    """Gives the least used neurons to the `most` inputs of the highest novelty, if that is over 0.

    Args:
        memory, inputs: The memory, and what it sees.
        novelty: How badly each input is served, such as its distance less a threshold.
        most: The most neurons that are taken over.

    Returns:
        The memory, and each input's new neuron or -1.

    Examples:
        >>> free = memory.init_memory(2, 2, 1, 1)
        >>> learned, neurons = memory.recruit(free, jnp.eye(2), jnp.array([-1.0, 1.0]), most=2)
        >>> neurons.tolist(), learned.weights[0].tolist()
        ([-1, 0], [0.0, 1.0])
    """
    most, nowhere = min(most, len(inputs), len(memory.counts)), len(memory.counts)
    scores, chosen = lax.top_k(novelty, most)
    neurons = jnp.where(scores > 0, lax.top_k(-memory.usage, most)[1], nowhere)
    fresh = inputs[chosen], 1, 0, 0, 1, 0
    fields = (old.at[neurons].set(new, mode="drop") for old, new in zip(memory, fresh, strict=True))
    given = jnp.full(len(inputs), -1, jnp.int32).at[chosen].set(jnp.where(scores > 0, neurons, -1))
    return Memory(*fields), given


def instar(
    memory: Memory,
    inputs: Float[Array, "points inputs"],
    winners: Int[Array, " points"],
    strengths: Float[Array, " points"],
    longest: float = _LONGEST_MEAN,
) -> Memory:
    """Moves each winner's weights to the running mean of its inputs. Each input counts as a win.

    Args:
        memory, inputs: The memory, and what it sees.
        winners: Each input's neuron, or -1 for none.
        strengths: How much each input weighs in the mean.
        longest: The most inputs that a mean is over.

    Returns:
        The new memory.

    Examples:
        >>> free = memory.init_memory(1, 2, 1, 1)
        >>> memory.instar(free, jnp.eye(2), jnp.array([0, 0]), jnp.ones(2)).weights.tolist()
        [[0.5, 0.5]]
    """
    neurons = jnp.where(winners < 0, len(memory.counts), winners)
    weights, counts = _running_mean(
        memory.weights, memory.counts, neurons, strengths, inputs, longest
    )
    usage = ((1 - 1 / _USAGE_STEPS) * memory.usage).at[neurons].add(1, mode="drop")
    return memory._replace(weights=weights, counts=counts, usage=usage, ages=memory.ages + 1)


def outstar(
    memory: Memory,
    targets: Float[Array, "points slots outputs"],
    winners: Int[Array, "points slots k"],
    strengths: Float[Array, "points slots k"],
) -> Memory:
    """Moves each winner's output in each slot to the running mean of its targets.

    Args:
        memory, targets: The memory, and what followed each point in each slot.
        winners: The neurons that learn each target.
        strengths: How much the target weighs in each one's mean. At 0, it is left out.

    Returns:
        The new memory.

    Examples:
        >>> free, targets = memory.init_memory(1, 2, 1, 1), jnp.array([[[2.0]], [[4.0]]])
        >>> winners, strengths = jnp.zeros((2, 1, 1), jnp.int32), jnp.ones((2, 1, 1))
        >>> memory.outstar(free, targets, winners, strengths).outputs.tolist()
        [[[3.0]]]
    """
    neurons, slots, outputs = memory.outputs.shape
    cells = winners * slots + jnp.arange(slots, dtype=jnp.int32)[None, :, None]
    means, counts = _running_mean(
        memory.outputs.reshape(-1, outputs),
        memory.output_counts.ravel(),
        jnp.where(strengths > 0, cells, neurons * slots).ravel(),
        strengths.ravel(),
        targets.repeat(winners.shape[2], axis=1).reshape(-1, outputs),
    )
    return memory._replace(
        outputs=means.reshape(neurons, slots, outputs), output_counts=counts.reshape(neurons, slots)
    )


def _by_products(queries: Array, keys: Array, usable: Array) -> Float[Array, "queries keys"]:
    norms = (
        jnp.sum(queries**2, axis=1)[:, None]
        + jnp.where(usable, jnp.sum(keys**2, axis=1), jnp.inf)[None]
    )
    return jnp.abs(norms - 2 * jnp.matmul(queries, keys.T, precision="highest"))


def _running_mean(
    means: Float[Array, "cells size"],
    counts: Float[Array, " cells"],
    cells: Int[Array, " values"],
    strengths: Float[Array, " values"],
    values: Float[Array, "values size"],
    longest: float = _LONGEST_MEAN,
) -> tuple[Float[Array, "cells size"], Float[Array, " cells"]]:
    """All values enter at once, so their order does not matter. Cells past the end are dropped."""
    weighted = strengths[:, None] * jnp.pad(values, ((0, 0), (0, 1)), constant_values=1)
    sums = (
        jnp.zeros((len(means), weighted.shape[1]), means.dtype).at[cells].add(weighted, mode="drop")
    )
    totals, added = sums[:, :-1], sums[:, -1:]
    counted = counts[:, None] + added
    moved = means + (totals - added * means) / jnp.where(counted > 0, counted, 1)
    return moved, jnp.minimum(counted[:, 0], longest)
