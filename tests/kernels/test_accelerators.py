"""The code that only GPUs and TPUs take, checked as far as a CPU can."""

import jax
import numpy as np
import pytest

import hebbjax
from tests.accelerators import assert_suits_accelerator
from tests.kernels.cases import random_sets, random_weights


def everything(weights, points, mask):
    gradient = jax.grad(lambda a: hebbjax.chamfer(a, points[::-1], mask, mask[::-1]).sum())(points)
    step = hebbjax.hebbian_step(weights, points, mask, 3, 1.0)
    return step, hebbjax.encode(weights, points, mask, 3), gradient


@pytest.fixture
def problem():
    rng = np.random.default_rng(4)
    return random_weights(rng, (2, 8, 16)), *random_sets(rng, 6, 11, 2)[:2]


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_host_never_waits_and_no_scatter_is_contended(problem, platform):
    assert_suits_accelerator(jax.jit(everything), platform, *problem)


@pytest.mark.parametrize("kernel", [hebbjax.hebbian_step, hebbjax.encode])
def test_at_the_papers_shape_there_is_no_loop_to_multiply_the_launches(kernel):
    rng = np.random.default_rng(0)
    arguments = random_weights(rng, (2, 32, 128, 256)), *random_sets(rng, 16, 192, 2)[:2]
    program = jax.export.export(kernel, platforms=["cuda"])(*arguments).mlir_module()
    assert "stablehlo.while" not in program


def test_the_cpus_form_would_not_pass(problem, monkeypatch):
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *x, cpu, default: cpu(*x))
    jax.clear_caches()
    with pytest.raises(AssertionError, match="wait"):
        assert_suits_accelerator(jax.jit(everything), "cuda", *problem)
    jax.clear_caches()


def test_no_product_is_left_to_the_devices_precision(problem):
    with jax.default_matmul_precision("tensorfloat32"):
        program = jax.export.export(jax.jit(everything), platforms=["cuda"])(*problem).mlir_module()
    products = [line for line in program.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert all("precision = [HIGHEST, HIGHEST]" in line for line in products)


def test_the_accelerator_branches_give_the_same_results(problem, monkeypatch):
    expected = everything(*problem)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *x, cpu, default: default(*x))
    jax.clear_caches()
    got = everything(*problem)
    jax.clear_caches()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), got, expected)


def test_a_branch_would_not_pass():
    branching = jax.jit(lambda x: jax.lax.cond(x > 0, jax.lax.sin, jax.lax.cos, x))
    with pytest.raises(AssertionError, match="branch"):
        assert_suits_accelerator(branching, "cuda", 1.0)
