"""The one training loop, which runs every stage."""

import dataclasses
import functools
import math
import time
from pathlib import Path
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from jaxtyping import Array, PRNGKeyArray

from hebbjax.errors import InputError
from hebbjax.training import checkpoints
from hebbjax.training.metrics_log import open_log

_SECONDS_BETWEEN_CHECKPOINTS = 30
_LEAST_PROGRESS = 0.01


class Learner(Protocol):
    """A stage's pure functions. Learners that compare equal share their compiled code."""

    def update(
        self, params: Any, state: Any, data: Any, key: PRNGKeyArray
    ) -> tuple[Any, Any, Array]:
        """One step: the new parameters, the new optimiser state, and the training score."""

    def validate(self, params: Any, data: Any) -> dict[str, Array]:
        """The validation metrics, the stage's score among them."""


@dataclasses.dataclass(frozen=True)
class Stage:
    """One thing to train.

    Attributes:
        params: The initial parameters.
        optimizer_state: Whatever else the learner carries from step to step.
        data: The learner's arrays, passed as arguments so as not to be compiled in.
        epoch_steps: Steps between validations. They run as one compiled loop.
        score: What the stage minimises.
        keep_best: Whether the result is the epoch with the best validation score, or the last.
        patience: Stop after this many epochs that gain under 1% together; 0 never stops early.
    """

    name: str
    learner: Learner
    params: Any
    optimizer_state: Any
    data: Any
    steps: int
    epoch_steps: int
    score: str = "loss"
    keep_best: bool = True
    patience: int = 0


def run_stage(stage: Stage, workdir: Path, key: PRNGKeyArray) -> Any:
    """Trains the stage, from its last checkpoint if it has one, and returns the kept parameters."""
    folder = workdir / "checkpoints" / stage.name
    state = {
        "params": stage.params,
        "optimizer_state": stage.optimizer_state,
        "kept_params": jax.device_get(stage.params),
        "progress": {"step": -1, "best": math.inf, "plateau": math.inf, "stale_epochs": 0},
    }
    state = checkpoints.restore_latest(folder, state) or state
    progress = state["progress"]

    def finished() -> bool:
        return progress["step"] >= stage.steps or 0 < stage.patience <= progress["stale_epochs"]

    if finished():
        return state["kept_params"]
    live = jax.tree.map(jnp.array, (state["params"], state["optimizer_state"]))
    saved_at = time.monotonic()
    with (
        open_log(workdir, stage.name, progress["step"] + 1) as log,
        tqdm.tqdm(desc=stage.name, total=stage.steps, unit="step", disable=None) as bar,
    ):
        while not finished():
            first, metrics = progress["step"], {}
            step = min(first + stage.epoch_steps, stage.steps) if first >= 0 else 0
            if step:
                live, metrics[f"train_{stage.score}"] = run_epoch(
                    stage.learner, live, stage.data, key, first, step
                )
            validation = _validate(stage.learner, live[0], stage.data)
            metrics |= {f"validation_{name}": value for name, value in validation.items()}
            metrics = {name: float(value) for name, value in metrics.items()}
            state["params"], state["optimizer_state"] = jax.device_get(jax.tree.map(jnp.copy, live))
            _check_finite(stage.name, step, metrics, state["params"])
            log(step, metrics)
            score = metrics[f"validation_{stage.score}"]
            if _record(progress, step, score) or not stage.keep_best:
                state["kept_params"] = state["params"]
            bar.set_postfix({stage.score: f"{score:.3g}"}, refresh=False)
            bar.update(step - bar.n)
            if finished() or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                checkpoints.save_step(folder, step, state)
                saved_at = time.monotonic()
    return state["kept_params"]


@functools.partial(jax.jit, static_argnames="learner", donate_argnames="live")
def run_epoch(
    learner: Learner, live: tuple[Any, Any], data: Any, key: PRNGKeyArray, first: int, stop: int
) -> tuple[tuple[Any, Any], Array]:
    """Steps `first` to `stop` in one loop: the new parameters and state, and the mean score."""

    def step(number: Array, carry: tuple[Any, Any, Array]) -> tuple[Any, Any, Array]:
        params, state, total = carry
        # The key depends on the step alone, so a resumed run repeats the same draws.
        params, state, loss = learner.update(params, state, data, jax.random.fold_in(key, number))
        return params, state, total + loss

    params, state, total = jax.lax.fori_loop(first, stop, step, (*live, jnp.float32(0)))
    return (params, state), total / (stop - first)


@functools.partial(jax.jit, static_argnames="learner")
def _validate(learner: Learner, params: Any, data: Any) -> dict[str, Array]:
    return learner.validate(params, data)


def _record(progress: dict[str, Any], step: int, score: float) -> bool:
    """Notes an epoch's score, and returns whether it is the best so far."""
    is_best = score < progress["best"]
    progress.update(step=step, best=min(score, progress["best"]))
    progress["stale_epochs"] += 1
    if score < (1 - _LEAST_PROGRESS) * progress["plateau"]:
        progress.update(plateau=score, stale_epochs=0)
    return is_best


def _check_finite(name: str, step: int, metrics: dict[str, float], params: Any) -> None:
    if not all(np.isfinite(value).all() for value in jax.tree.leaves((metrics, params))):
        raise InputError(
            f"the {name} diverged by step {step}; train in a new work directory with a lower "
            f"--config.{name}.learning_rate"
        )
