"""A stage's progress in a work directory: its state, log and checkpoints."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from jaxtyping import PyTree

from hebbjax.errors import InputError
from hebbjax.files import exit_on_sigterm
from hebbjax.training import devices
from hebbjax.training.stages.stage import Stage
from hebbjax.training.workdir import CHECKPOINTS, check_in_place, checkpoints
from hebbjax.training.workdir.metrics_log import open_log

_SECONDS_BETWEEN_CHECKPOINTS = 30
_LEAST_PROGRESS = 0.01
_LOG = logging.getLogger(__name__)


class Progress:
    """Starts from the last whole checkpoint. `state` is on the host, and is replaced only whole."""

    def __init__(self, stage: Stage, workdir: Path) -> None:
        check_in_place(workdir)
        self._stage, self._workdir = stage, workdir
        self._folder = workdir / CHECKPOINTS / stage.name
        params, optimizer_state = jax.device_get((stage.params, stage.optimizer_state))
        fresh = {
            "params": params,
            "optimizer_state": optimizer_state,
            "kept_params": params,
            "progress": {"step": -1, "best": math.inf, "plateau": math.inf, "stale_epochs": 0},
        }
        self.state: dict[str, PyTree] = checkpoints.restore_latest(self._folder, fresh) or fresh
        self._saved_step, self._saved_at = self.step, time.monotonic()

    @property
    def step(self) -> int:
        """The steps taken, or -1 until the initial parameters have been validated."""
        return self.state["progress"]["step"]

    @property
    def finished(self) -> bool:
        stale_epochs = self.state["progress"]["stale_epochs"]
        return self.step >= self._stage.steps or 0 < self._stage.patience <= stale_epochs

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Opens the log. On Ctrl-C or SIGTERM, the last whole epoch is saved before leaving."""
        if not devices.is_leader():
            yield
            return
        with (
            open_log(self._workdir, self._stage.name, self.step + 1) as self._log,
            exit_on_sigterm(),
        ):
            try:
                yield
            except KeyboardInterrupt, SystemExit:
                self._save()
                raise

    def add_epoch(self, step: int, live: tuple[PyTree, PyTree], metrics: dict[str, float]) -> None:
        """Takes the parameters and optimiser state at `step`, with their metrics."""
        stage, (params, optimizer_state) = self._stage, live
        if not all(np.isfinite(value).all() for value in jax.tree.leaves((metrics, params))):
            raise InputError(
                f"the {stage.name} diverged by step {step} in {self._workdir}; train in a new work "
                f"directory with a lower --config.{stage.name}.learning_rate"
            )
        devices.on_leader(lambda: self._record(step, metrics))
        score, old = metrics[f"validation_{stage.score}"], self.state["progress"]
        gained = score < (1 - _LEAST_PROGRESS) * old["plateau"]
        is_kept = score < old["best"] or not stage.keep_best
        self.state = {
            "params": params,
            "optimizer_state": optimizer_state,
            "kept_params": params if is_kept else self.state["kept_params"],
            "progress": {
                "step": step,
                "best": min(score, old["best"]),
                "plateau": score if gained else old["plateau"],
                "stale_epochs": 0 if gained else old["stale_epochs"] + 1,
            },
        }
        if self.finished and step and _equal(self.state["kept_params"], stage.params):
            _LOG.warning("No step improved the %s, so it stays as it started", stage.name)
        is_due = self.finished or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS
        devices.on_leader(self._save if is_due else lambda: None)

    def _record(self, step: int, metrics: dict[str, float]) -> None:
        check_in_place(self._workdir)
        self._log(step, metrics)

    def _save(self) -> None:
        if self.step > self._saved_step:
            check_in_place(self._workdir)
            checkpoints.save_step(self._folder, self.step, self.state)
            self._saved_step, self._saved_at = self.step, time.monotonic()


def _equal(first: PyTree, second: PyTree) -> bool:
    return jax.tree.all(jax.tree.map(np.array_equal, first, second))
