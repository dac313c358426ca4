"""Trains a model. Run it again to resume; once it has finished, that changes nothing.

hebbjax train --data=a.csv,b.csv --workdir=runs/a
hebbjax train --data=a.csv,b.csv --workdir=runs/b --config=paper --config.seed=1
hebbjax train --data=a.csv,b.csv --test=c.csv --workdir=runs/c
"""

import shlex
import sys
from pathlib import Path
from typing import Any

from absl import flags

import hebbjax
from hebbjax import cli
from hebbjax.cli import config_flag, data_flags
from hebbjax.data.stored import open_recordings
from hebbjax.training import configs
lazy from hebbjax.report.scores import format_split
lazy from hebbjax.training.devices import join_processes
lazy from hebbjax.training.workdir import read_run

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "A new folder for the run.", required=True)
_CONFIG = config_flag.define(configs.get_config, configs.CONFIG_NAMES)
flags.declare_key_flag(_CONFIG)
_VALIDATION = flags.DEFINE_string("validation", None, "Like --data, for validation only.")
_TEST = flags.DEFINE_string("test", None, "Like --data, for testing only.")
_SEEDS = flags.DEFINE_list("seeds", None, "Train these seeds at once, in WORKDIR/seed-N.")
_COORDINATOR = flags.DEFINE_string("coordinator", None, "Across hosts: process 0's HOST:PORT.")
_PROCESSES = flags.DEFINE_integer("processes", None, "Across hosts: the number of processes.")
_PROCESS_ID = flags.DEFINE_integer("process_id", None, "Across hosts: this one's number, from 0.")
flags.register_validator(
    _SEEDS, lambda seeds: all(map(str.isdecimal, seeds or ())), "needs numbers"
)


def main() -> None:
    if "." in _CONFIG.value.encoder.rule:
        sys.path.append("")  # The rule may be in the current folder.
    join_processes(_COORDINATOR.value, _PROCESSES.value, _PROCESS_ID.value)
    named = {flag.name: flag.value for flag in (_VALIDATION, _TEST) if flag.value is not None}
    data, workdir = data_flags.open_data(list(named.values())), Path(_WORKDIR.value)
    held_out: dict[str, Any] = {
        part: open_recordings(files, data_flags.table_options()) for part, files in named.items()
    }
    if _SEEDS.value is None:
        hebbjax.train(data, workdir, _CONFIG.value, **held_out)
    else:
        seeds = list(map(int, _SEEDS.value))
        hebbjax.train_seeds(data, workdir, seeds, _CONFIG.value, **held_out)
        workdir /= f"seed-{seeds[0]}"
    print(format_split(read_run(workdir.expanduser())))
    command = "compare --workdirs" if _CONFIG.value.model == "encoder" else "evaluate --workdir"
    print(f"Trained. Score it with: hebbjax {command}={shlex.quote(str(workdir))}")


if __name__ == "__main__":
    cli.run(main)
