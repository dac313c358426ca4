import jax
import numpy as np

from hebbjax import kernels
from tests.kernels import reference

KEY = jax.random.key(0)
POINTS = np.random.default_rng(0).random((4, 24, 2), np.float32)
MASK = np.ones((4, 24), bool)


def squared_distances(inputs, matrix):
    return ((np.asarray(inputs)[..., None, :] - np.asarray(matrix)) ** 2).sum(axis=-1)


def test_neurons_start_at_their_layers_inputs():
    samples = POINTS.reshape(-1, 2)
    (first, second), _ = kernels.init_from_data((8, 16), samples, 2, key=KEY)
    assert squared_distances(np.asarray(first), samples).min(axis=1).max() == 0
    outputs = reference.forward([first], samples[None], 2)[0].outputs[0]
    assert squared_distances(np.asarray(second), outputs).min(axis=1).max() < 1e-10


def test_the_first_step_matches_its_formula():
    weights, state = kernels.init_from_data((8,), POINTS[0] / 2, 2, key=KEY)
    (updated,), _, _ = kernels.settling_step(weights, state, POINTS, MASK, 2, 0.5)
    w = np.asarray(weights[0], float)
    activity = (reference.forward([w], POINTS, 2)[0].outputs > 0).mean(axis=1)
    gain = np.maximum(1 - activity.mean(axis=0) * 8 / 2, -1) * (activity > 0)
    nearest = np.array([x[squared_distances(x, w).argmin(axis=0)] for x in POINTS])
    expected = np.clip(w + 0.5 * (gain[..., None] * (nearest - w)).mean(axis=0), 0, 1)
    np.testing.assert_allclose(updated, expected, atol=1e-6)


def test_weights_stay_bounded_and_come_to_rest_even_at_a_wild_rate():
    def step(carry, key):
        points = jax.random.uniform(key, POINTS.shape) ** 3
        weights, state, _ = kernels.settling_step(*carry, points, MASK, 2, 1.0)
        return (weights, state), weights[-1]

    start = kernels.init_from_data((8, 16), POINTS[0], 2, key=KEY)
    _, history = jax.lax.scan(step, start, jax.random.split(KEY, 10_000))
    assert 0 <= history.min() <= history.max() <= 1
    moves = np.abs(np.diff(history, axis=0)).mean(axis=(1, 2))
    assert moves[-100:].mean() < moves[:100].mean() / 100
