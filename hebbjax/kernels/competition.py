"""The memory's layer for sets: it shares out its neurons so that every input has one near."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from hebbjax.kernels import memory as hebbian

_LONGEST_MEAN, _FADING_STEPS = 300.0, 60
# A second neuron saves about this share of a neuron's error, and less as the inputs get wider.
_SPLITTING_GAIN = 0.4


class Standing(NamedTuple):
    """What each neuron keeps beside its weights.

    Attributes:
        counts: How many inputs its weights are the mean of.
        errors: A fading sum of its inputs' squared distances.
        utilities: A fading sum of the error that its absence would add (Fritzke, 1997).
    """

    counts: Float[Array, " neurons"]
    errors: Float[Array, " neurons"]
    utilities: Float[Array, " neurons"]


def init_standing(weights: Float[Array, "neurons inputs"]) -> Standing:
    return Standing(*(jnp.zeros(len(weights), jnp.float32) for _ in Standing._fields))


def compete(
    weights: Float[Array, "neurons inputs"],
    standing: Standing,
    sets: Float[Array, "batch points inputs"],
    mask: Bool[Array, "batch points"],
) -> tuple[Float[Array, "neurons inputs"], Standing]:
    """Moves each winner to the running mean of its inputs.

    Then the least useful neuron is recruited by an input that is served badly, if that should lower
    the error.
    """
    (neurons, size), live = weights.shape, mask.ravel()
    inputs = jnp.where(live[:, None], sets.reshape(-1, size), 0)
    ranked, distances = hebbian.nearest(inputs, weights, jnp.ones(neurons, bool), min(2, neurons))
    winners, misses = ranked[:, 0], jnp.where(live[:, None], distances, 0)
    kept = 1 - 1 / _FADING_STEPS
    errors = (kept * standing.errors).at[winners].add(misses[:, 0])
    utilities = (kept * standing.utilities).at[winners].add(misses[:, -1] - misses[:, 0])

    memory = hebbian.init_memory(neurons, size, 0, 0)._replace(
        weights=weights, counts=standing.counts
    )
    memory = hebbian.instar(memory, inputs, winners, live.astype(jnp.float32), _LONGEST_MEAN)
    savings = _SPLITTING_GAIN / size**0.25 * errors[winners] - utilities.min()
    novelty = jnp.maximum(savings, 0) * jnp.sqrt(misses[:, 0])
    memory, recruits = hebbian.recruit(memory._replace(usage=utilities), inputs, novelty, 1)

    # The recruit takes over half of the error of the neuron that it relieves.
    relieved, numbers = winners[recruits.argmax()], jnp.arange(neurons)
    is_recruit, half = numbers == recruits.max(), errors[relieved] / 2
    errors = jnp.where(is_recruit | (is_recruit.any() & (numbers == relieved)), half, errors)
    moved = jnp.where(jnp.isfinite(misses).all(), memory.weights, jnp.nan)
    return moved, Standing(memory.counts, errors, jnp.where(is_recruit, half, utilities))
