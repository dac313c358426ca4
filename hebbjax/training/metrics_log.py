"""Metrics as JSON lines, and for TensorBoard."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorboardX

from hebbjax.files import atomic_path

_LOG = "metrics.jsonl"


def read_log(workdir: Path) -> list[dict[str, Any]]:
    path = workdir / _LOG
    # A line without its newline was cut short.
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


@contextlib.contextmanager
def open_log(
    workdir: Path, stage: str, first_step: int
) -> Iterator[Callable[[int, dict[str, float]], None]]:
    """Yields a function that logs a step's metrics.

    Whatever an interrupted run logged for this stage from `first_step` on is dropped first.
    """
    path = workdir / _LOG
    with atomic_path(path) as partial, partial.open("w") as file:
        for record in read_log(workdir):
            if record["stage"] != stage or record["step"] < first_step:
                print(json.dumps(record), file=file)
    events = str(workdir.resolve() / "tensorboard" / stage)
    with (
        path.open("a") as file,
        tensorboardX.SummaryWriter(events, purge_step=first_step) as board,
    ):

        def log(step: int, metrics: dict[str, float]) -> None:
            print(json.dumps({"stage": stage, "step": step, **metrics}), file=file, flush=True)
            for name, value in metrics.items():
                board.add_scalar(f"{stage}/{name}", value, step)

        yield log
