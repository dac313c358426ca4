"""The memory's rules, against plain loops."""

import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
from scipy.spatial.distance import cdist

from hebbjax.kernels import memory as hebbian

SEEDS = st.integers(0, 1_000)
NEURONS, POINTS, SLOTS = 12, 20, 2

nearest = jax.jit(hebbian.nearest, static_argnames="k")
instar, outstar = jax.jit(hebbian.instar), jax.jit(hebbian.outstar)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@hypothesis.given(SEEDS, st.floats(0, 1))
def test_the_nearest_usable_keys_win(each_form, seed, share):
    rng = np.random.default_rng(seed)
    queries, keys, usable = normal(rng, 300, 3), normal(rng, 150, 3), rng.random(150) < share**3
    winners, distances = jax.device_get(nearest(queries, keys, usable, k=4))
    table = np.where(usable[None], cdist(queries, keys, "sqeuclidean"), np.inf)
    np.testing.assert_allclose(distances, np.sort(table)[:, :4], rtol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(table, winners, 1), distances, rtol=1e-4)


@hypothesis.given(SEEDS)
def test_the_instar_keeps_each_neuron_at_the_mean_of_its_inputs(seed):
    rng, memory = np.random.default_rng(seed), hebbian.init_memory(NEURONS, 3, SLOTS, 2)
    inputs, strengths = normal(rng, 2, POINTS, 3), rng.uniform(0.1, 1, (2, POINTS)).astype("f")
    winners = rng.integers(-1, NEURONS, (2, POINTS), np.int32)
    for frame in zip(inputs, winners, strengths, strict=True):
        memory = instar(memory, *frame)
    for neuron in range(NEURONS):
        own = winners == neuron
        mean = np.average(inputs[own], 0, strengths[own]) if own.any() else 0
        np.testing.assert_allclose(memory.weights[neuron], mean, atol=1e-5)
        np.testing.assert_allclose(memory.counts[neuron], strengths[own].sum(), atol=1e-5)


@hypothesis.given(SEEDS)
def test_the_outstar_keeps_each_slot_at_the_mean_of_its_targets(seed):
    rng, shape = np.random.default_rng(seed), (POINTS, SLOTS, 3)
    targets, winners = normal(rng, POINTS, SLOTS, 2), rng.integers(0, NEURONS, shape, np.int32)
    strengths = normal(rng, *shape).clip(0, 1)
    memory = outstar(hebbian.init_memory(NEURONS, 3, SLOTS, 2), targets, winners, strengths)
    for neuron, slot in np.ndindex(NEURONS, SLOTS):
        weights = np.sum(strengths[:, slot] * (winners[:, slot] == neuron), axis=1)
        mean = np.average(targets[:, slot], 0, weights) if weights.any() else 0
        np.testing.assert_allclose(np.asarray(memory.outputs)[neuron, slot], mean, atol=1e-5)


def test_a_neuron_follows_a_change_however_long_it_has_learned():
    memory, one = hebbian.init_memory(1, 1, 1, 1), (np.zeros(1, np.int32), np.ones(1, "f"))
    for value in [0] * 1_000 + [1] * 100:
        memory = instar(memory, np.full((1, 1), value, "f"), *one)
    assert memory.weights[0, 0] > 0.95


def test_the_most_novel_inputs_take_the_least_used_neurons_and_start_afresh():
    memory = jax.tree.map(lambda x: x + 3, hebbian.init_memory(4, 1, 1, 1))
    memory = memory._replace(usage=jax.numpy.array([5.0, 1, 9, 0]))
    inputs, novelty = jax.numpy.array([[[10.0], [20], [30], [40]], [[2], [-1], [7], [1]]])
    memory, given = hebbian.recruit(memory, inputs, novelty[:, 0], most=2)
    assert given.tolist() == [1, -1, 3, -1]
    assert memory.weights.ravel().tolist() == [3, 10, 3, 30]
    assert memory.output_counts.ravel().tolist() == [3, 0, 3, 0]
    assert hebbian.recruit(memory, inputs, -abs(novelty[:, 0]), most=2)[1].max() == -1
