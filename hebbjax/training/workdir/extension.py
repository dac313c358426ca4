"""Training on: a run that is asked for again with more steps."""

import shutil
from pathlib import Path

from hebbjax.files import write_json
from hebbjax.training import workdir as workdirs
from hebbjax.training.catalogue import model_entry


def extend(workdir: Path, run: workdirs.Description) -> None:
    """Makes `workdir` hold `run`, if it holds a run that differs only by having fewer steps.

    What `run` would have done differently is dropped, so training on ends as a new run would. The
    finished model moves to `earlier/N`, where it still loads.
    """
    if not (workdir / workdirs.RUN).exists():
        return
    old, config = workdirs.read_run(workdir), run["config"]
    if old["config"]["model"] != config["model"]:
        return
    stages = model_entry(config["model"]).stages
    old_steps = {stage.name: old["config"][stage.name]["steps"] for stage in stages}
    longer = [stage for stage in stages if config[stage.name]["steps"] > old_steps[stage.name]]
    shortened = {s.name: config[s.name] | {"steps": old_steps[s.name]} for s in longer}
    if not longer or workdirs.first_difference(old, run | {"config": config | shortened}):
        return
    with workdirs.lock(workdir):
        if (workdir / workdirs.MODEL).is_dir():
            _set_aside(workdir)
        first_stale = stages.index(longer[0]) + (not longer[0].scheduled)
        for stage in stages[first_stale:]:
            if (checkpoints := workdir / workdirs.CHECKPOINTS / stage.name).exists():
                shutil.rmtree(checkpoints)
        write_json(workdir / workdirs.RUN, run, indent=2)


def _set_aside(workdir: Path) -> None:
    numbers = [int(p.name) for p in (workdir / workdirs.EARLIER).glob("*") if p.name.isdigit()]
    earlier = workdir / workdirs.EARLIER / str(max(numbers, default=-1) + 1)
    earlier.mkdir(parents=True)
    for name in (workdirs.RUN, workdirs.SEEN, workdirs.TEST):
        if (workdir / name).exists():
            (workdir / name).copy_into(earlier)
    (workdir / workdirs.MODEL).move_into(earlier)
