"""The work that the benchmark times, and its inputs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from hebbjax import kernels

KERNELS = ("kwta", "encode", "step", "epoch", "chamfer")

EPOCH_SETS = 8_800
"""The paper's training frames."""


class Shape(NamedTuple):
    """The defaults are the paper's. The layers have width / 8, width / 2 and width neurons."""

    batch: int = 16
    points: int = 192
    width: int = 256
    k: int = 5

    @property
    def widths(self) -> tuple[int, int, int]:
        return self.width // 8, self.width // 2, self.width


def build(workload: str, shape: Shape) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """A jitted function, as a user would write it, and seeded NumPy arguments for it."""
    rng = np.random.default_rng(0)

    def sets(count: int) -> tuple[Float[np.ndarray, "n points 2"], Bool[np.ndarray, "n points"]]:
        sizes = rng.integers(-(-2 * shape.points // 3), shape.points + 1, (count, 1))
        return rng.random((count, shape.points, 2), np.float32), np.arange(shape.points) < sizes

    def with_k(function: Callable[..., Any]) -> Callable[..., Any]:
        return jax.jit(functools.partial(function, k=shape.k))

    if workload == "kwta":
        distances = rng.random((shape.batch, shape.points, shape.width), np.float32)
        return with_k(kernels.k_winners), (distances,)
    if workload == "chamfer":
        (a, a_mask), (b, b_mask) = sets(shape.batch), sets(shape.batch)
        loss = jax.value_and_grad(lambda *pairs: kernels.chamfer(*pairs).sum())
        return jax.jit(loss), (a, b, a_mask, b_mask)
    weights = jax.device_get(kernels.init_weights((2, *shape.widths), key=jax.random.key(0)))
    if workload == "epoch":
        order = rng.integers(EPOCH_SETS, size=(max(1, EPOCH_SETS // shape.batch), shape.batch))
        return with_k(_epoch), (weights, *sets(EPOCH_SETS), order)
    function = {"encode": kernels.encode, "step": kernels.hebbian_step}[workload]
    return with_k(function), (weights, *sets(shape.batch))


def _epoch(
    weights: kernels.Weights, points: Array, mask: Array, order: Array, k: int
) -> kernels.Weights:
    def step(weights: kernels.Weights, batch: Array) -> tuple[kernels.Weights, None]:
        return kernels.hebbian_step(weights, points[batch], mask[batch], k)[0], None

    return jax.lax.scan(step, weights, order)[0]
