"""Each named rule against a plain reading of its equation, one point and one neuron at a time."""

import jax
import numpy as np
import pytest

import hebbjax
from hebbjax import kernels
from tests.accelerators import assert_host_never_waits, assert_suits_accelerator
from tests.kernels import reference
from tests.kernels.cases import random_weights

RNG, K = np.random.default_rng(0), 2
WEIGHTS = random_weights(RNG, (2, 6, 8))
MASK = np.arange(5) < np.array([[5], [0], [3]])
POINTS = np.where(MASK[..., None], RNG.random((3, 5, 2), np.float32), np.nan)
THRESHOLD = 0.3


def krotov_hopfield(x, w, j, u, y):
    first, second = np.argsort(-u)[:2]
    return {first: 1, second: -0.4}.get(j, 0) * (x - u[j] * w)


EQUATIONS = {
    "grossberg": lambda x, w, j, u, y: y[j] * (x - w),
    "oja": lambda x, w, j, u, y: y[j] * (x - y[j] * w),
    "bcm": lambda x, w, j, u, y: y[j] * (y[j] - THRESHOLD) * x,
    "krotov_hopfield": krotov_hopfield,
    "softhebb": lambda x, w, j, u, y: np.exp(10 * u[j]) / np.exp(10 * u).sum() * (x - u[j] * w),
}


def plain_means(term):
    """For each layer, the mean over sets and points of `term` for each neuron."""
    means = [[] for _ in WEIGHTS]
    for points in (points[live] for points, live in zip(POINTS, MASK, strict=True) if live.any()):
        outputs = [layer.outputs[0] for layer in reference.forward(WEIGHTS, points[None], K)]
        for mean, matrix, xs, ys in zip(means, WEIGHTS, [points, *outputs], outputs, strict=False):
            terms = [
                [term(x, w, j, matrix @ x, y) for j, w in enumerate(matrix)]
                for x, y in zip(xs, ys, strict=True)
            ]
            mean.append(np.mean(terms, axis=0))
    return [np.mean(mean, axis=0) for mean in means]


def step(rule):
    state = jax.tree.map(lambda zeros: zeros + THRESHOLD, kernels.init_state(WEIGHTS, rule))
    return kernels.rule_step(WEIGHTS, state, POINTS, MASK, K, 0.5, rule=rule)


@pytest.mark.parametrize("name", EQUATIONS)
def test_a_named_rule_is_its_equation(name):
    for got, old, change in zip(step(name)[0], WEIGHTS, plain_means(EQUATIONS[name]), strict=True):
        assert np.abs(change).max() > 1e-2
        np.testing.assert_allclose(got, old + 0.5 * change, atol=1e-6)


def test_the_threshold_of_bcm_follows_the_squared_output():
    squares = plain_means(lambda x, w, j, u, y: y[j] ** 2)
    for got, square in zip(step("bcm")[1], squares, strict=True):
        np.testing.assert_allclose(got, 0.95 * THRESHOLD + 0.05 * square, atol=1e-6)


@pytest.mark.parametrize("name", hebbjax.rules.RULES)
def test_every_named_rule_suits_a_gpu(name):
    function = jax.jit(lambda *sets: kernels.rule_step(*sets, K, rule=name))
    state = kernels.init_state(WEIGHTS, name)
    # Its sums scatter into many cells, each named by few points.
    check = assert_host_never_waits if name == "competitive" else assert_suits_accelerator
    check(function, "cuda", WEIGHTS, state, POINTS, MASK)


def test_a_response_has_each_points_inputs_outputs_and_distances():
    first, second = kernels.respond(WEIGHTS, POINTS, MASK, K)
    np.testing.assert_array_equal(second.inputs, first.outputs)
    offsets = np.asarray(second.inputs)[:, :, None] - WEIGHTS[1]
    np.testing.assert_allclose(second.distances, (offsets**2).sum(axis=3), atol=1e-5)
    assert not np.asarray(first.inputs)[~MASK].any()


def test_a_rule_pays_only_for_what_it_reads():
    sets = np.zeros((4, 4_000, 2), np.float32), np.ones((4, 4_000), bool)
    weights, table_bytes = random_weights(RNG, (2, 256)), 4 * 4_000 * 256 * 4

    def scratch(rule):
        compiled = hebbjax.hebbian_step.lower(weights, *sets, rule=rule).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert 4 * scratch("activity") < table_bytes < scratch("oja")


@pytest.mark.parametrize(
    ("rule", "message"),
    [("bcm", "keeps a state"), ("hebb", "choose from"), (lambda r: r.activity, "change of shape")],
)
def test_a_rule_that_cannot_work_is_named(rule, message):
    with pytest.raises(ValueError, match=message):
        hebbjax.hebbian_step(WEIGHTS, POINTS, MASK, K, rule=rule)
