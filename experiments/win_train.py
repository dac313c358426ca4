"""Trains a win predictor on 1v1 replays. Run it again to resume.

hebbjax win-train --replays=replays --workdir=runs/win
hebbjax win-train --replays=replays --workdir=runs/win-paper --config=paper
"""

import shlex

from absl import flags

import hebbjax
from hebbjax import cli
from hebbjax.cli import config_flag
from hebbjax.win import configs

_REPLAYS = flags.DEFINE_string("replays", None, "A folder of replays.", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "A new folder for the run.", required=True)
_CONFIG = config_flag.define(configs.get_win_config, configs.WIN_CONFIG_NAMES)
flags.declare_key_flag(_CONFIG)


def main() -> None:
    hebbjax.win_train(_REPLAYS.value, _WORKDIR.value, _CONFIG.value)
    others = "" if _CONFIG.value.held_out_share else " --replays=OTHERS"
    print(f"Score it with: hebbjax evaluate --workdir={shlex.quote(_WORKDIR.value)}{others}")


if __name__ == "__main__":
    cli.run(main)
