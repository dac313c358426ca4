"""The work that the benchmark times, and its inputs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float

from hebbjax import kernels
from hebbjax.data.recording import offsets_of
from hebbjax.training.loop import run_epoch
from hebbjax.training.stages.batches import FrameTable, Sampler, StageData
from hebbjax.training.stages.encoder import HebbianLearner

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

    @property
    def epoch_sets(self) -> int:
        """The paper's number, or fewer large sets that hold as many points in all."""
        return max(self.batch, min(EPOCH_SETS, EPOCH_SETS * Shape().points // self.points))

    @property
    def epoch_steps(self) -> int:
        return self.epoch_sets // self.batch


class Kernel(NamedTuple):
    """A function as a user would call it, its arguments, and those of its PyTorch twins."""

    function: Any
    arguments: tuple[Any, ...]
    peer_arguments: tuple[Any, ...]


def build(workload: str, shape: Shape) -> Kernel:
    """The named kernel, on seeded random data."""
    rng = np.random.default_rng(0)

    def sets(count: int) -> tuple[Float[np.ndarray, "n points 2"], Bool[np.ndarray, "n points"]]:
        sizes = rng.integers(-(-2 * shape.points // 3), shape.points + 1, (count, 1))
        return rng.random((count, shape.points, 2), np.float32), np.arange(shape.points) < sizes

    def kernel(function: Callable[..., Any], *arguments: Any, **options: int) -> Kernel:
        jitted = jax.jit(functools.partial(function, **options))
        return Kernel(jitted, jax.device_put(arguments), arguments)

    if workload == "kwta":
        distances = rng.random((shape.batch, shape.points, shape.width), np.float32)
        return kernel(kernels.k_winners, distances, k=shape.k)
    if workload == "chamfer":
        (a, a_mask), (b, b_mask) = sets(shape.batch), sets(shape.batch)
        loss = jax.value_and_grad(lambda *pairs: kernels.chamfer(*pairs).sum())
        return kernel(loss, a, b, a_mask, b_mask)
    weights = jax.device_get(kernels.init_weights((2, *shape.widths), key=jax.random.key(0)))
    if workload == "epoch":
        return _epoch(shape, weights, *sets(shape.epoch_sets))
    function = {"encode": kernels.encode, "step": kernels.hebbian_step}[workload]
    return kernel(function, weights, *sets(shape.batch), k=shape.k)


def _epoch(
    shape: Shape,
    weights: kernels.Weights,
    points: Float[np.ndarray, "sets points 2"],
    mask: Bool[np.ndarray, "sets points"],
) -> Kernel:
    """An epoch of `--config=paper`'s first stage, through the training loop's own function."""
    sizes, key = mask.sum(axis=1), jax.random.key(0)
    table = FrameTable(points[mask], offsets_of(sizes).astype(np.int32), shape.points)
    sampler = Sampler.of(np.arange(len(sizes)), sizes, shape.batch)
    data = StageData(table, sampler, table, np.zeros(1, np.int32), key)
    learner = HebbianLearner(shape.k, "distance", kernels.as_rule("activity"), 0.01)

    def epoch(learner: HebbianLearner, live: Any, *rest: Any) -> kernels.Weights:
        (weights, _), _ = run_epoch(learner, jax.tree.map(jnp.array, live), *rest)
        return weights

    draw = jax.vmap(lambda step: sampler.draw(jax.random.fold_in(key, step)))
    order = np.asarray(draw(np.arange(shape.epoch_steps)), np.int64)
    arguments = (
        learner,
        *jax.device_put(((weights, [()] * len(weights)), data, key)),
        0,
        shape.epoch_steps,
    )
    return Kernel(epoch, arguments, (weights, points, mask, order))
