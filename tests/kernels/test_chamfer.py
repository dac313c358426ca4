import jax
import numpy as np
import pytest
from hypothesis import given

import hebbjax
from hebbjax import kernels
from tests.kernels import reference
from tests.kernels.cases import GARBAGE, SEEDS, random_sets

pytestmark = pytest.mark.usefixtures("each_form")

loss_and_gradients = jax.jit(jax.value_and_grad(lambda *x: hebbjax.chamfer(*x).sum(), (0, 1)))


@pytest.mark.parametrize(("dim", "scale"), [(2, 1.0), (3, 8.0)])
@given(seed=SEEDS, garbage=GARBAGE)
def test_matches_the_equations(dim, scale, seed, garbage):
    rng = np.random.default_rng(seed)
    a, a_mask, a_sets = random_sets(rng, 4, 13, dim, garbage, scale)
    b, b_mask, b_sets = random_sets(rng, 4, 70, dim, garbage, scale)
    expected = list(map(reference.chamfer, a_sets, b_sets, strict=True))
    np.testing.assert_allclose(hebbjax.chamfer(a, b, a_mask, b_mask), expected, rtol=1e-4)
    per_point = np.asarray(kernels.chamfer_per_point(a, b, a_mask, b_mask))
    expected = np.concatenate(list(map(reference.chamfer_per_point, a_sets, b_sets, strict=True)))
    np.testing.assert_allclose(per_point[a_mask], expected, rtol=1e-4)
    assert not per_point[~a_mask].any()


@given(seed=SEEDS, garbage=GARBAGE)
def test_padding_and_order_change_neither_loss_nor_gradient(seed, garbage):
    rng = np.random.default_rng(seed)
    (a, a_mask, _), (b, b_mask, _) = (random_sets(rng, 4, 13, 2) for _ in range(2))
    a, b = np.round(8 * a) / 8, np.round(8 * b) / 8
    loss, (a_gradient, _) = loss_and_gradients(a, b, a_mask, b_mask)
    order = rng.permutation(13)
    a[~a_mask], b[~b_mask] = garbage, garbage
    other, gradients = loss_and_gradients(a, b[:, order], a_mask, b_mask[:, order])
    np.testing.assert_allclose(other, loss, rtol=1e-5)
    np.testing.assert_allclose(gradients[0], a_gradient, atol=1e-6)
    assert np.isfinite(gradients[1]).all()


@pytest.mark.parametrize(
    ("direction", "reduction", "expected"),
    [
        ("both", "mean", 1.6875),
        ("both", "sum", 3.25),
        ("a_to_b", "sum", 0.125),
        ("b_to_a", "mean", 1.5625),
    ],
)
def test_directions_and_reductions(direction, reduction, expected):
    a, b = np.zeros((1, 1, 2)), np.array([[[0.5, 0.0], [0.0, 3.5]]])
    masks = np.ones((1, 1), bool), np.ones((1, 2), bool)
    assert hebbjax.chamfer(a, b, *masks, direction=direction, reduction=reduction) == expected


def test_hand_computed_gradient():
    a, b = np.zeros((1, 1, 2)), np.array([[[0.5, 0.0], [0.0, 3.5]]])
    _, gradients = loss_and_gradients(a, b, np.ones((1, 1), bool), np.ones((1, 2), bool))
    np.testing.assert_allclose(gradients[0], [[[-0.75, -0.5]]])
    np.testing.assert_allclose(gradients[1], [[[0.75, 0.0], [0.0, 0.5]]])


def test_identical_stacked_sets_cost_nothing():
    points, mask = np.ones((4, 13, 2), np.float32), np.ones((4, 13), bool)
    assert not any(x.any() for x in jax.tree.leaves(loss_and_gradients(points, points, mask, mask)))


def test_sets_with_no_room_for_points():
    a, b = np.zeros((1, 0, 2)), np.ones((1, 3, 2))
    assert hebbjax.chamfer(a, b, np.zeros((1, 0), bool), np.ones((1, 3), bool)) == 0


def test_the_nearest_neighbour_is_right_far_from_the_origin():
    a, b = np.array([[[512_700.0, 0.0]]]), np.array([[[512_809.0, 0.0], [512_702.0, 0.0]]])
    assert kernels.chamfer_per_point(a, b, np.ones((1, 1), bool), np.ones((1, 2), bool)) == 1.5


def test_sets_too_large_for_one_chunk():
    a, b = np.random.default_rng(0).random((2, 2, 3001, 1), np.float32)
    mask = np.ones((2, 3001), bool)
    expected = list(map(reference.chamfer, a, b, strict=True))
    np.testing.assert_allclose(hebbjax.chamfer(a, b, mask, mask), expected, rtol=1e-4)


def test_the_gradient_keeps_nothing_for_each_pair_of_points():
    points, mask = jax.ShapeDtypeStruct((1, 50_000, 2), np.float32), np.ones((1, 50_000), bool)
    pullback = jax.eval_shape(
        lambda a, b: jax.vjp(lambda a, b: hebbjax.chamfer(a, b, mask, mask), a, b)[1],
        points,
        points,
    )
    assert sum(kept.size for kept in jax.tree.leaves(pullback)) < 100 * 50_000
