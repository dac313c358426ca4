import jax
import numpy as np
from scipy.spatial.distance import cdist

from hebbjax import kernels
from hebbjax.kernels.competition import compete, init_standing


def test_neurons_that_start_in_one_cluster_come_to_serve_all():
    rng = np.random.default_rng(0)
    centres, weights = 10 * rng.normal(size=(8, 2)), rng.normal(0, 0.1, (8, 2)).astype("f")
    weights = jax.numpy.asarray(weights + centres[:1].astype("f"))
    standing, step = init_standing(weights), jax.jit(compete)
    for _ in range(600):
        sets = (centres[None] + rng.normal(0, 0.1, (4, 8, 2))).astype("f")
        weights, standing = step(weights, standing, sets, np.ones((4, 8), bool))
    assert cdist(centres, weights).min(axis=1).max() < 0.05


def test_as_a_rule_it_ignores_padding_and_the_learning_rate():
    weights, points = (
        [np.float32([[0, 0], [9, 9]])],
        np.float32([[[1, 0], [3, 0], [9, 8], [np.nan, 5]]]),
    )
    state, mask = kernels.init_state(weights, "competitive"), np.isfinite(points[..., 0])
    (moved,), *_ = kernels.rule_step(weights, state, points, mask, 1, 1e-3, rule="competitive")
    np.testing.assert_allclose(moved, [[2, 0], [9, 8]])
