"""Training many runs, one after another, with an estimate of the time first."""

import contextlib
import datetime
import logging
import timeit
from collections.abc import Iterator, Mapping
from pathlib import Path

import jax

from hebbjax.training import workdir as workdirs
from hebbjax.training.dry_run import stepper, untrained_stages
from hebbjax.training.runs import Run
from hebbjax.training.stages.stage import Learner, Stage
from hebbjax.training.trainer import train_runs

_LOG = logging.getLogger(__name__)
_TRIAL_SECONDS = 0.1


def train_all(root: Path, runs: Mapping[Path, Run]) -> Iterator[Path]:
    """Trains each unfinished run in its folder under `root`, and yields each once it is finished.

    Every folder is checked before any is written. Runs whose folders have the same name are taken
    to cost the same.
    """
    for folder, run in runs.items():
        workdirs.check_available(folder, run.description)
    pending = [folder for folder in runs if not workdirs.is_finished(folder)]
    with workdirs.lock(root) if pending else contextlib.nullcontext():
        if pending:
            _LOG.info(f"{len(pending)} of {len(runs)} cells to train. Timing some steps of each...")
        step_seconds: dict[Learner, float] = {}
        kinds = {folder.name: runs[folder] for folder in reversed(pending)}
        seconds = {name: _estimate(run, step_seconds) for name, run in kinds.items()}
        for number, (folder, run) in enumerate(runs.items(), 1):
            if folder in pending:
                left = sum(seconds[other.name] for other in pending[pending.index(folder) :])
                clock = datetime.timedelta(seconds=round(left))
                _LOG.info(f"[{number}/{len(runs)}] {folder}: about {clock} of training steps left")
                train_runs({folder: run})
            yield folder


def _estimate(run: Run, step_seconds: dict[Learner, float]) -> float:
    """The time for all steps, were none to stop early. Training reuses what this compiles."""
    stages = [stage for stage in untrained_stages(run).values() if stage.steps]
    step_seconds |= {s.learner: _time_step(s) for s in stages if s.learner not in step_seconds}
    return sum(stage.steps * step_seconds[stage.learner] for stage in stages)


def _time_step(stage: Stage) -> float:
    take, epoch = stepper(stage), min(stage.steps, stage.epoch_steps)
    # An accelerator compiles again for each number of steps, so it takes a whole epoch.
    steps = 1 if jax.default_backend() == "cpu" else epoch
    take(steps)  # Compiles.
    clock = timeit.Timer(lambda: take(steps))
    while (elapsed := clock.timeit(1)) < _TRIAL_SECONDS and steps < epoch:
        steps *= 4
    return elapsed / steps
