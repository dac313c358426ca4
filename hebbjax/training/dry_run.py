"""A run's stages without a work directory, for timing their steps."""

from collections.abc import Callable

import jax
from jaxtyping import PyTree

from hebbjax.training.loop import run_epoch
from hebbjax.training.runs import Run, run_stages
from hebbjax.training.stages.stage import Stage


def untrained_stages(run: Run) -> dict[str, Stage]:
    """Each stage as training would start it, had the earlier ones taken no steps."""
    stages: dict[str, Stage] = {}

    def skip(built: list[Stage], _: object) -> list[PyTree]:
        return [stages.setdefault(built[0].name, built[0]).params]

    run_stages([run], skip)
    return stages


def stepper(stage: Stage) -> Callable[[int], float]:
    """Each call trains on for the given number of steps, and returns their mean loss."""
    live = jax.tree.map(jax.numpy.array, (stage.params, stage.optimizer_state))
    key = jax.random.key(0)

    def take(steps: int) -> float:
        nonlocal live
        live, loss = run_epoch(stage.learner, live, stage.data, key, 0, steps)
        return float(loss)

    return take
