"""Training many runs, one after another, with an estimate of the time first."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from hebbjax.training import workdir as workdirs
from hebbjax.training.loop import run_epoch
from hebbjax.training.runs import Run, run_stages
from hebbjax.training.stages.stage import Learner, Stage
from hebbjax.training.trainer import train_runs

_TRIAL_SECONDS = 0.1


def train_all(root: Path, runs: Mapping[Path, Run], say: Callable[[str], Any]) -> Iterator[Path]:
    """Trains each unfinished run in its folder under `root`, and yields each once it is finished.

    Every folder is checked before any is written. Runs whose folders have the same name are taken
    to cost the same.
    """
    for folder, run in runs.items():
        workdirs.check_available(folder, run.description)
    pending = [folder for folder in runs if not workdirs.is_finished(folder)]
    with workdirs.lock(root) if pending else contextlib.nullcontext():
        if pending:
            say(f"{len(pending)} of {len(runs)} cells to train. Timing a few steps of each...")
        step_seconds: dict[Learner, float] = {}
        kinds = {folder.name: runs[folder] for folder in reversed(pending)}
        seconds = {name: _estimate(run, step_seconds) for name, run in kinds.items()}
        for number, (folder, run) in enumerate(runs.items(), 1):
            if folder in pending:
                left = sum(seconds[other.name] for other in pending[pending.index(folder) :])
                clock = datetime.timedelta(seconds=round(left))
                say(f"[{number}/{len(runs)}] {folder}: about {clock} of training steps left")
                train_runs({folder: run})
            yield folder


def _estimate(run: Run, step_seconds: dict[Learner, float]) -> float:
    """The time for all steps, were none to stop early. What it compiles, training then uses."""
    seconds = []

    def time_stage(stages: list[Stage], keys: list[PRNGKeyArray]) -> list[Any]:
        (stage,), (key,) = stages, keys
        if stage.steps and stage.learner not in step_seconds:
            step_seconds[stage.learner] = _time_steps(stage, key)
        seconds.append(stage.steps * step_seconds.get(stage.learner, 0))
        return [stage.params]

    run_stages([run], time_stage)
    return sum(seconds)


def _time_steps(stage: Stage, key: PRNGKeyArray) -> float:
    live = jax.tree.map(jnp.array, (stage.params, stage.optimizer_state))
    whole = min(stage.steps, stage.epoch_steps)
    # An accelerator would compile again for each other number of steps.
    steps = 1 if jax.default_backend() == "cpu" else whole

    def seconds_for(steps: int) -> float:
        nonlocal live
        start = time.perf_counter()
        live, _ = jax.block_until_ready(run_epoch(stage.learner, live, stage.data, key, 0, steps))
        return time.perf_counter() - start

    seconds_for(steps)  # Compiles.
    while (elapsed := seconds_for(steps)) < _TRIAL_SECONDS and steps < whole:
        steps *= 4
    return elapsed / steps
