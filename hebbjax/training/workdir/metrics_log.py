"""Metrics as JSON lines, and for TensorBoard."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# It imports PyTorch if that is installed, which takes seconds.
lazy from tensorboardX import event_file_writer, summary
lazy from tensorboardX.proto.event_pb2 import Event, SessionLog

from hebbjax.files import atomic_path
from hebbjax.training.workdir import LOG


def read_log(workdir: Path) -> list[dict[str, Any]]:
    """The records, less any that a crash cut short."""
    path, records = workdir / LOG, []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError):
            records.append(json.loads(line))
    return records


@contextlib.contextmanager
def open_log(
    workdir: Path, stage: str, first_step: int
) -> Iterator[Callable[[int, dict[str, float]], None]]:
    """Yields a function that logs a step's metrics.

    Whatever an interrupted run logged for this stage from `first_step` on is dropped first.
    """
    path = workdir / LOG
    with atomic_path(path) as partial, partial.open("w") as file:
        for record in read_log(workdir):
            if record["stage"] != stage or record["step"] < first_step:
                print(json.dumps(record), file=file)
    (events := workdir.resolve() / "tensorboard" / stage).mkdir(parents=True, exist_ok=True)
    # `SummaryWriter` writes from a thread, and blocks for ever once a full disk has killed it.
    board = event_file_writer.EventsWriter(str(events / "events"), f".{first_step}")
    with contextlib.closing(board), path.open("a") as file:
        restart = SessionLog(status=SessionLog.START)
        board.write_event(Event(wall_time=time.time(), step=first_step, session_log=restart))

        def log(step: int, metrics: dict[str, float]) -> None:
            print(json.dumps({"stage": stage, "step": step, **metrics}), file=file, flush=True)
            for name, value in metrics.items():
                scalar = summary.scalar(f"{stage}/{name}", value)
                board.write_event(Event(wall_time=time.time(), step=step, summary=scalar))
            board.flush()

        yield log
