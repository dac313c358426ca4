import flax.linen as nn
import jax
import numpy as np
import pytest

import hebbjax
from hebbjax import kernels

KEY = jax.random.key(0)
SETS = np.random.default_rng(0).random((3, 7, 2), np.float32), np.ones((3, 7), bool)


class Classifier(nn.Module):
    rule: str | None

    @nn.compact
    def __call__(self, points, mask):
        return nn.Dense(1)(hebbjax.HebbianEncoder((8,), 2, self.rule, name="sets")(points, mask))


@pytest.mark.parametrize("rule", ["bcm", "settling"])
def test_it_learns_by_its_rule_while_the_rest_learns_by_gradient(rule):
    network = Classifier(rule)
    variables = network.init(KEY, *SETS)

    def loss(params):
        output, changed = network.apply(variables | {"params": params}, *SETS, mutable="hebbian")
        return output.sum(), changed["hebbian"]["sets"]

    gradient, after = jax.jit(jax.grad(loss, has_aux=True))(variables["params"])
    before = variables["hebbian"]["sets"]
    weights, state, _ = kernels.rule_step(before["weights"], before["state"], *SETS, 2, rule=rule)
    assert list(gradient) == ["Dense_0"]
    expected = {"weights": weights, "state": state}
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), after, expected)
    assert not np.array_equal(weights[0], before["weights"][0])


def test_without_a_rule_it_learns_by_gradient():
    network = Classifier(None)
    gradient = jax.jit(jax.grad(lambda v: network.apply(v, *SETS).sum()))(network.init(KEY, *SETS))
    assert np.abs(gradient["params"]["sets"]["weights"][0]).max() > 0
