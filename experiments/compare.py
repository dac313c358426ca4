"""Compares encoder runs, beside their starting weights, random weights and a histogram.

hebbjax compare --workdirs=runs/a,runs/b                  on the first run's held-out sets
hebbjax compare --workdirs=runs/a,runs/b --data=games --labels=labels.csv --plot=neurons.png
"""

import json

from absl import flags

import hebbjax
from hebbjax import cli
from hebbjax.cli import data_flags
lazy from hebbjax.report.encoders import format_comparison, write_neurons
lazy from hebbjax.report.figures import picture_path

flags.adopt_module_key_flags(data_flags)
_WORKDIRS = flags.DEFINE_list("workdirs", None, "Runs, separated by commas.", required=True)
_LABELS = flags.DEFINE_string("labels", None, "A table with a row of labels for each frame.")
_PLOT = flags.DEFINE_string("plot", None, "Draw the neurons and their activity (.png, .pdf).")
_JSON = flags.DEFINE_bool("json", False, "Print JSON in place of a table.")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace a --plot that holds something else.")


def main() -> None:
    plot = picture_path(_PLOT.value) if _PLOT.value else None
    data = None if data_flags.DATA.value is None else data_flags.open_data()
    result = hebbjax.compare(_WORKDIRS.value, data, _LABELS.value)
    print(json.dumps(result) if _JSON.value else format_comparison(result))
    if plot:
        write_neurons(result, plot, _OVERWRITE.value)


if __name__ == "__main__":
    cli.run(main)
