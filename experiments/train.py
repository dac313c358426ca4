"""Trains a model. Run it again to resume; once it has finished, that changes nothing.

hebbjax train --data=a.csv,b.csv --workdir=runs/a
hebbjax train --data=a.csv,b.csv --workdir=runs/b --config=paper --config.seed=1
"""

import shlex
from pathlib import Path

from absl import flags

import hebbjax
from hebbjax import cli, config_flag, data_flags
from hebbjax.training import configs

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "A new folder for the run.", required=True)
_CONFIG = config_flag.define(configs.get_config, configs.CONFIG_NAMES)
flags.declare_key_flag(_CONFIG)


def main() -> None:
    from hebbjax.report.scores import format_split
    from hebbjax.training.workdir import read_run

    hebbjax.train(data_flags.read(), _WORKDIR.value, _CONFIG.value)
    print(format_split(read_run(Path(_WORKDIR.value).expanduser())))
    print(f"Trained. Score it with: hebbjax evaluate --workdir={shlex.quote(_WORKDIR.value)}")


if __name__ == "__main__":
    cli.run(main)
