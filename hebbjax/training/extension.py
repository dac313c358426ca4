"""Training on: a run that is asked for again with more steps."""

import shutil
from pathlib import Path
from typing import Any

from hebbjax.files import write_json
from hebbjax.training import workdir as workdirs
from hebbjax.training.configs import STAGES

# Their learning rate at each step depends on the number of steps, so they start again.
_SCHEDULED = ("forecaster",)


def extend(workdir: Path, run: dict[str, Any]) -> None:
    """Makes `workdir` hold `run`, if it holds a run that differs only by having fewer steps.

    What `run` would have done differently is dropped, so training on ends as a new run would. The
    finished model moves to `earlier/N`, where it still loads.
    """
    if not (workdir / workdirs.RUN).exists():
        return
    old, stages = workdirs.read_run(workdir), STAGES[run["config"]["model"]]
    if old["config"]["model"] != run["config"]["model"]:
        return
    longer = [
        name for name in stages if run["config"][name]["steps"] > old["config"][name]["steps"]
    ]
    old_steps = {
        name: run["config"][name] | {"steps": old["config"][name]["steps"]} for name in longer
    }
    if not longer or workdirs.first_difference(old, run | {"config": run["config"] | old_steps}):
        return
    with workdirs.lock(workdir):
        if (workdir / workdirs.MODEL).is_dir():
            earlier = (
                workdir / workdirs.EARLIER / str(len(list(workdir.glob(f"{workdirs.EARLIER}/*"))))
            )
            write_json(earlier / workdirs.RUN, old, indent=2)
            (workdir / workdirs.MODEL).rename(earlier / workdirs.MODEL)
        first_stale = stages.index(longer[0]) + (longer[0] not in _SCHEDULED)
        for name in stages[first_stale:]:
            if (checkpoints := workdir / workdirs.CHECKPOINTS / name).exists():
                shutil.rmtree(checkpoints)
        write_json(workdir / workdirs.RUN, run, indent=2)
