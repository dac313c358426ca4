"""The one training loop, which runs every stage."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from jaxtyping import Array, PRNGKeyArray, PyTree

from hebbjax.training import devices
from hebbjax.training.progress import Progress
from hebbjax.training.stages.stage import Learner, Stage


def run_stage(stage: Stage, workdir: Path, key: PRNGKeyArray) -> PyTree:
    """Trains the stage, from its last checkpoint if it has one, and returns the kept parameters."""
    return run_together([stage], [workdir], [key])[0]


def run_together(
    stages: Sequence[Stage], workdirs: Sequence[Path], keys: Sequence[PRNGKeyArray]
) -> list[PyTree]:
    """`run_stage` for stages that differ only in the values of their arrays, under `vmap`."""
    runs, stage = list(map(Progress, stages, workdirs, strict=True)), stages[0]
    learner = stage.learner if len(stages) == 1 else Vectorised(stage.learner)
    data, key = (devices.replicate(_stack(x)) for x in ([each.data for each in stages], keys))
    unfinished = [run for run in runs if not run.finished]
    quiet = None if unfinished and devices.is_leader() else True
    with contextlib.ExitStack() as stack:
        for run in unfinished:
            stack.enter_context(run.recording())
        bar = tqdm.tqdm(desc=stage.name, total=stage.steps, unit="step", disable=quiet)
        stack.enter_context(bar)
        while unfinished := [run for run in runs if not run.finished]:
            first, metrics = min(run.step for run in unfinished), {}
            step = min(first + stage.epoch_steps, stage.steps) if first >= 0 else 0
            live = _stack([(run.state["params"], run.state["optimizer_state"]) for run in runs])
            live = devices.replicate(jax.tree.map(np.array, live))
            if step and stage.stream:
                epoch = first // stage.epoch_steps
                data = devices.replicate(_stack([s.stream(epoch) for s in stages if s.stream]))
            if step:
                with devices.sharing_batches():
                    live, score = run_epoch(learner, live, data, key, first, step - first)
                live, metrics[f"train_{stage.score}"] = devices.replicate((live, score))
            validation = _validate(learner, live[0], data)
            metrics |= {f"validation_{name}": value for name, value in validation.items()}
            results = _unstack(jax.device_get((live, metrics)), len(runs))
            # A run that is finished, or ahead, only fills its place so that nothing compiles again.
            for run, (own, scores) in zip(runs, results, strict=True):
                if run in unfinished and run.step == first:
                    run.add_epoch(step, own, {name: float(x) for name, x in scores.items()})
                    shown = f"{scores[f'validation_{stage.score}']:.3g}"
                    bar.set_postfix({stage.score: shown}, refresh=False)
            bar.update(step - bar.n)
    return [run.state["kept_params"] for run in runs]


def run_epoch(
    learner: Learner,
    live: tuple[PyTree, PyTree],
    data: PyTree,
    key: PRNGKeyArray,
    first: int,
    steps: int,
) -> tuple[tuple[PyTree, PyTree], Array]:
    """`steps` steps from `first` in one loop: the new parameters and state, and the mean score."""
    epoch = open_epoch if jax.default_backend() == "cpu" else counted_epoch
    return epoch(learner, live, data, key, first, steps)


def _epoch(
    learner: Learner,
    live: tuple[PyTree, PyTree],
    data: PyTree,
    key: PRNGKeyArray,
    first: int,
    steps: int,
) -> tuple[tuple[PyTree, PyTree], Array]:
    fold_in = jax.vmap(jax.random.fold_in, (0, None)) if key.ndim else jax.random.fold_in

    def step(number: Array, carry: tuple[PyTree, PyTree, Array]) -> tuple[PyTree, PyTree, Array]:
        params, state, total = carry
        # The key depends on the step alone, so a resumed run repeats the same draws.
        params, state, loss = learner.update(params, state, data, fold_in(key, first + number))
        return params, state, total + loss

    params, state, total = jax.lax.fori_loop(0, steps, step, (*live, jnp.zeros(key.shape)))
    return (params, state), total / steps


open_epoch = jax.jit(_epoch, static_argnames="learner", donate_argnames="live")
"""Compiles once for any number of steps, but on a GPU the host would wait for each one."""

counted_epoch = jax.jit(_epoch, static_argnames=("learner", "steps"), donate_argnames="live")
"""Compiles for each number of steps, and never makes the host wait."""


@dataclasses.dataclass(frozen=True)
class Vectorised:
    """A learner for several runs at once. Each of its arrays has a leading axis of runs."""

    learner: Learner

    def update(self, *arrays: PyTree) -> tuple[PyTree, PyTree, Array]:
        return jax.vmap(self.learner.update)(*arrays)

    def validate(self, *arrays: PyTree) -> dict[str, Array]:
        return jax.vmap(self.learner.validate)(*arrays)


@functools.partial(jax.jit, static_argnames="learner")
def _validate(learner: Learner, params: PyTree, data: PyTree) -> dict[str, Array]:
    return learner.validate(params, data)


def _stack(trees: Sequence[PyTree]) -> PyTree:
    return trees[0] if len(trees) == 1 else jax.tree.map(lambda *x: jnp.stack(x), *trees)


def _unstack(tree: PyTree, count: int) -> list[PyTree]:
    if count == 1:
        return [tree]
    return [jax.tree.map(lambda x, run=run: np.asarray(x[run]), tree) for run in range(count)]
