"""Runs every experiment of the paper, and writes results.json and report.html.

hebbjax reproduce --data=a.csv,b.csv --workdir=runs/paper --config=quick

Run it again to resume. The default config is the paper's, whose ConvLSTM needs a GPU.
"""

from absl import flags

import hebbjax
from hebbjax import cli
from hebbjax.cli import config_flag, data_flags
from hebbjax.reproduction import configs

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "A new folder for the sweep.", required=True)
_CONFIG = config_flag.define(configs.get_sweep_config, configs.SWEEP_NAMES)
flags.declare_key_flag(_CONFIG)


def main() -> None:
    hebbjax.reproduce(data_flags.open_data(), _WORKDIR.value, _CONFIG.value)


if __name__ == "__main__":
    cli.run(main)
