import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies

import hebbjax
from hebbjax import kernels
from hebbjax.kernels import _forms
from tests.kernels import reference
from tests.kernels.cases import GARBAGE, SEEDS, SHAPES, random_sets, random_weights

pytestmark = pytest.mark.usefixtures("each_form")


def assert_step_matches(weights, points, mask, k, use_activity=True):
    rule = kernels.activity_rule if use_activity else kernels.instar_rule
    got = hebbjax.hebbian_step(weights, points, mask, k, 1.0, rule=rule)
    expected = reference.hebbian_step(weights, points, mask, k, 1.0, use_activity)
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize(("batch", "length", "sizes", "k"), SHAPES)
@given(seed=SEEDS, garbage=GARBAGE)
def test_step_and_encode_match_the_equations(batch, length, sizes, k, seed, garbage):
    rng = np.random.default_rng(seed)
    weights = random_weights(rng, sizes)
    points, mask, _ = random_sets(rng, batch, length, sizes[0], garbage)
    assert_step_matches(weights, points, mask, k)
    codes = reference.encode(weights, points, mask, k)
    np.testing.assert_allclose(hebbjax.encode(weights, points, mask, k), codes, atol=2e-5)


def test_sets_and_layers_too_large_for_the_cache(monkeypatch):
    for name in ("PLAIN", "TUNED"):
        small = dataclasses.replace(getattr(_forms, name), table_cells=128)
        monkeypatch.setattr(_forms, name, small)
    monkeypatch.setattr(_forms, "_LEAST_POINTS", 2)
    rng = np.random.default_rng(0)
    weights = random_weights(rng, (2, 12, 22))
    points, mask, _ = random_sets(rng, 3, 53, 2)
    assert_step_matches(weights, points, mask, k=3)
    codes = reference.encode(weights, points, mask, 3)
    np.testing.assert_allclose(hebbjax.encode(weights, points, mask, 3), codes, atol=2e-5)


def test_winners_of_a_wide_layer_full_of_ties():
    distances = np.random.default_rng(0).integers(400, size=(9, 2_100)).astype(np.float32)
    expected = np.argsort(distances, kind="stable")[:, :12]
    np.testing.assert_array_equal(kernels.k_winners(distances, 12), expected)


@given(seed=SEEDS)
def test_plain_rule_matches_equation_2(seed):
    rng = np.random.default_rng(seed)
    weights = random_weights(rng, (2, 8, 16))
    assert_step_matches(weights, *random_sets(rng, 3, 9, 2)[:2], k=2, use_activity=False)


@given(seed=SEEDS, garbage=GARBAGE)
def test_dot_product_winners_and_no_winners_match_the_equations(seed, garbage):
    rng = np.random.default_rng(seed)
    weights = random_weights(rng, (2, 8, 16))
    points, mask, _ = random_sets(rng, 3, 9, 2, garbage)
    got = (
        hebbjax.hebbian_step(weights, points, mask, 2, 1.0, winners="dot")[1],
        hebbjax.encode(weights, points, mask, 2, winners="dot"),
        kernels.encode_dense(weights, points, mask),
    )
    # With idle neurons that make the layers equally wide, every neuron can win.
    widened = [np.pad(weights[0], ((0, 8), (0, 0))), np.pad(weights[1], ((0, 0), (0, 8)))]
    expected = (
        reference.hebbian_step(weights, points, mask, 2, 1.0, by="dot")[1],
        reference.encode(weights, points, mask, 2, "dot"),
        reference.encode(widened, points, mask, k=16),
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-5), got, expected)


@given(seed=SEEDS)
def test_twin_neurons_and_stacked_points(seed):
    batch, length, sizes, k = SHAPES[0]
    rng = np.random.default_rng(seed)
    weights = [w[rng.integers(len(w) // 4, size=len(w))] for w in random_weights(rng, sizes)]
    points = rng.random((batch, 4, 2), np.float32)[:, rng.integers(4, size=length)]
    assert_step_matches(weights, points, np.ones((batch, length), bool), k)


@given(seed=SEEDS)
def test_point_order_does_not_matter_even_at_equal_distances(seed):
    batch, length, sizes, k = SHAPES[0]
    rng = np.random.default_rng(seed)
    weights = [np.round(4 * w) / 4 for w in random_weights(rng, sizes)]
    points, mask, _ = random_sets(rng, batch, length, 2)
    points, order = np.round(4 * points) / 4, rng.permutation(length)
    for function in (hebbjax.encode, hebbjax.hebbian_step):
        straight = function(weights, points, mask, k)
        shuffled = function(weights, points[:, order], mask[:, order], k)
        jax.tree.map(np.testing.assert_array_equal, straight, shuffled)


def test_a_batch_too_large_for_one_chunk():
    rng = np.random.default_rng(0)
    weights = random_weights(rng, (2, 8, 2048))
    assert_step_matches(weights, *random_sets(rng, 7, 150, 2, np.nan)[:2], k=2)


def test_hand_computed_step():
    weights = (np.array([[1.0, 0.0], [0.0, 1.0]]),)
    points, mask = np.array([[[2.0, 0.0], [3.0, 0.0]]]), np.ones((1, 2), bool)
    updated, (activity,) = hebbjax.hebbian_step(weights, points, mask, 1, 0.5)
    np.testing.assert_array_equal(activity, [[1, 0]])
    # The busy neuron backs away from (2, 0) and the idle one approaches it, each by η / N.
    assert isinstance(updated, tuple)
    np.testing.assert_allclose(updated[0], [[0.75, 0.0], [0.5, 0.75]])
    assert kernels.objective(activity) == 1


def test_the_nearest_neuron_wins_far_from_the_origin():
    weights = [np.array([[512_809.0, 512_700.0], [512_701.0, 512_700.0]])]
    code = hebbjax.encode(weights, np.full((1, 1, 2), 512_700.0), np.ones((1, 1), bool), 1)
    np.testing.assert_array_equal(code > 0, [[False, True]])


def test_a_point_that_drives_no_neuron_has_the_zero_code():
    weights = [-np.ones((4, 2)), np.ones((4, 4))]
    code = hebbjax.encode(weights, np.ones((1, 1, 2)), np.ones((1, 1), bool), 2)
    np.testing.assert_array_equal(code, 0)


@given(seed=SEEDS)
def test_exactly_k_winners_lowest_index_first(seed):
    distances = np.random.default_rng(seed).integers(4, size=(3, 5, 45)).astype(np.float32)
    np.testing.assert_array_equal(
        kernels.k_winners(distances, 7), np.argsort(distances, kind="stable")[..., :7]
    )


@pytest.mark.parametrize(("neurons", "k"), [(5, 5), (256, 1), (256, 7), (70, 66), (1_100, 3)])
@given(seed=SEEDS, spread=strategies.sampled_from([2, 300, 10**5]))
def test_distances_that_differ_only_in_their_last_bits(neurons, k, seed, spread):
    rng = np.random.default_rng(seed)
    bits = np.float32(1).view(np.int32) + rng.integers(-spread, spread, (9, neurons), np.int32)
    distances = bits.view(np.float32)
    distances[0, 2:], distances[1, ::2], distances[1, 2::4] = np.inf, 0.0, -0.0
    expected = np.argsort(distances, kind="stable")[:, :k]
    np.testing.assert_array_equal(kernels.k_winners(distances, k), expected)


def test_a_faint_drive_beats_a_negative_one_beside_a_strong_one():
    weights, point = [np.array([[-1e-9], [1e-9], [1.0]])], np.ones((1, 1, 1))
    (response,) = kernels.respond(weights, point, np.ones((1, 1), bool), 2, winners="dot")
    np.testing.assert_array_equal(response.firings, [[0, 1, 1]])


def test_memory_is_far_below_a_distance_for_each_point_and_neuron():
    points, neurons = 1_000_000, 4_096
    weights = [jax.ShapeDtypeStruct(shape, np.float32) for shape in ((32, 2), (neurons, 32))]
    sets = jax.ShapeDtypeStruct((1, points, 2), np.float32), np.ones((1, points), bool)
    memory = hebbjax.hebbian_step.lower(weights, *sets).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 4 * points * neurons / 5


def test_hand_computed_code():
    first = np.array([[1.0, 0.0], [0.0, 1.0], [4.0, 0.0]])
    second = np.array([[4.0, 0.0, 0.0], [0.0, 1.0, 9.0], [0.0, 2.0, 0.0]])
    point, mask = np.array([[[2.0, 1.0]]]), np.ones((1, 1), bool)
    # The drives are 2, 1 and 8, and the strongest neuron is too far to win, but sets the scale.
    np.testing.assert_allclose(hebbjax.encode([first], point, mask, 2), [[0.25, 0.125, 0]])
    np.testing.assert_allclose(hebbjax.encode([first, second], point, mask, 2), [[1, 0, 0.25]])


def test_vmap_over_encoders():
    rng = np.random.default_rng(0)
    encoders = [random_weights(rng, (2, 8, 16)) for _ in range(2)]
    points, mask, _ = random_sets(rng, 4, 9, 2)
    stacked = jax.tree.map(lambda *w: np.stack(w), *encoders)
    updated, _ = jax.vmap(lambda w: hebbjax.hebbian_step(w, points, mask, 1))(stacked)
    expected, _ = reference.hebbian_step(encoders[1], points, mask, 1, 0.01)
    np.testing.assert_allclose(updated[1][1], expected[1], atol=1e-6)


def test_gradient_of_encode_matches_finite_differences():
    rng = np.random.default_rng(1)
    weights, direction = random_weights(rng, (2, 8, 16)), random_weights(rng, (2, 8, 16))
    points, mask = rng.random((1, 9, 2), np.float32), np.ones((1, 9), bool)
    gradient = jax.grad(lambda w: hebbjax.encode(w, points, mask, 3).sum())(weights)

    def total(step):
        moved = [w + step * d.astype(float) for w, d in zip(weights, direction, strict=True)]
        return reference.encode(moved, points, mask, 3).sum()

    slope = sum(np.vdot(g, d) for g, d in zip(gradient, direction, strict=True))
    forward = jax.jvp(lambda w: hebbjax.encode(w, points, mask, 3).sum(), (weights,), (direction,))
    assert forward[1] == pytest.approx(slope, rel=1e-4)
    assert slope == pytest.approx((total(1e-7) - total(-1e-7)) / 2e-7, rel=1e-3)


def test_live_counts_do_not_recompile():
    traces = []

    def rule(response):
        traces.append(1)
        return response.pull(jnp.ones((1, 1)))

    rng = np.random.default_rng(0)
    weights = random_weights(rng, (2, 8))
    for _ in range(3):
        hebbjax.hebbian_step(weights, *random_sets(rng, 2, 9, 2)[:2], rule=rule)
    assert len(traces) == 1


@pytest.mark.parametrize(
    ("sizes", "k", "message"), [((2, 4, 8), 5, "narrowest"), ((3, 8), 1, "2-D points")]
)
def test_misfits_raise(sizes, k, message):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=message):
        hebbjax.encode(random_weights(rng, sizes), *random_sets(rng, 2, 3, 2)[:2], k)


def test_the_papers_encoder_has_36928_parameters():
    assert sum(w.size for w in hebbjax.init_weights(key=jax.random.key(0))) == 36_928
