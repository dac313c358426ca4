"""Values that are not finite, 64-bit mode, and batches with nothing in them."""

import jax
import numpy as np
import pytest

import hebbjax
from hebbjax import kernels
from tests.kernels.cases import random_weights

pytestmark = pytest.mark.usefixtures("each_form")

RNG = np.random.default_rng(0)
WEIGHTS = random_weights(RNG, (2, 8, 16))
POINTS, MASK = RNG.random((3, 6, 2), np.float32), np.ones((3, 6), bool)


def by_set(weights, points):
    _, activity = hebbjax.hebbian_step(weights, points, MASK, 2)
    codes = hebbjax.encode(weights, points, MASK, 2), kernels.encode_dense(weights, points, MASK)
    return np.hstack([*activity, *codes])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_live_point_that_is_not_finite_spoils_its_own_set_and_the_update(value):
    points = POINTS.copy()
    points[1, 4, 0] = value
    results = by_set(WEIGHTS, points)
    assert np.isnan(results[1]).all()
    np.testing.assert_array_equal(results[::2], by_set(WEIGHTS, POINTS)[::2])
    assert all(np.isnan(w).all() for w in hebbjax.hebbian_step(WEIGHTS, points, MASK, 2)[0])
    for pair in ((points, POINTS), (POINTS, points)):
        loss = hebbjax.chamfer(*pair, MASK, MASK, direction="a_to_b")
        assert np.isnan(loss).tolist() == [False, True, False]


@pytest.mark.parametrize(("layer", "value"), [(0, np.nan), (1, -np.inf)])
def test_a_weight_that_is_not_finite_spoils_every_set(layer, value):
    weights = [np.array(matrix) for matrix in WEIGHTS]
    weights[layer][3, 1] = value
    assert np.isnan(by_set(weights, POINTS)).all()


@pytest.mark.parametrize("x64", [False, True])
def test_float64_sets_keep_their_precision_far_from_the_origin(x64):
    a, b = POINTS.astype(float), POINTS[::-1] * 0.9 + 0.01
    expected = hebbjax.chamfer(POINTS, b, MASK, MASK)
    with jax.enable_x64(x64):
        got = hebbjax.chamfer(a + 5e6, b.astype(float) + 5e6, MASK, MASK)
    np.testing.assert_allclose(got, expected, rtol=1e-4)


def test_64_bit_mode_changes_no_result():
    def everything():
        gradient = jax.grad(lambda a: hebbjax.chamfer(a, POINTS[::-1], MASK, MASK).sum())(POINTS)
        step = hebbjax.hebbian_step(WEIGHTS, POINTS, MASK, 2)
        return step, hebbjax.encode(WEIGHTS, POINTS, MASK, 2), gradient

    expected = everything()
    with jax.enable_x64():
        got = everything()
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6, strict=True), got, expected
    )


def test_an_empty_batch_has_no_results_and_changes_no_weight():
    points, mask = POINTS[:0], MASK[:0]
    weights, activity = hebbjax.hebbian_step(WEIGHTS, points, mask, 2)
    jax.tree.map(np.testing.assert_array_equal, weights, WEIGHTS)
    assert activity[-1].shape == hebbjax.encode(WEIGHTS, points, mask, 2).shape == (0, 16)
    assert hebbjax.chamfer(points, points, mask, mask).shape == (0,)
