import jax
import numpy as np
import pytest
from hypothesis import given, strategies

from hebbjax.models import win_network
from tests.kernels.cases import SEEDS


@pytest.mark.parametrize(("y_hat", "y", "cost"), [(0.9, 0, 0.405), (0.6, 1, 0.08), (1.0, 1, 0)])
def test_the_worked_costs(y_hat, y, cost):
    assert win_network.cost(y_hat, y) == pytest.approx(cost)


@jax.jit
def both_gradients(params, x, y):
    by_hand = win_network.backward(params, x, y, win_network.forward(params, x)).gradients
    automatic = jax.grad(lambda p: win_network.cost(win_network.forward(p, x).y_hat, y)[0])(params)
    return by_hand, automatic


@given(seed=SEEDS, y=strategies.sampled_from([0.0, 1.0]))
def test_the_backward_pass_matches_jax_grad(seed, y):
    rng = np.random.default_rng(seed)
    shapes = {"w1": (3, 5), "b1": (3,), "w2": (1, 3), "b2": (1,)}
    params = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    by_hand, automatic = both_gradients(params, rng.normal(size=5), y)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), by_hand, automatic)
