"""Forecasts from one recording, and writes the forecast or draws it over the truth.

hebbjax predict --workdir=runs/a --data=game.csv --out=forecast.csv
hebbjax predict --workdir=runs/a --data=game.csv --frame=300 --out=a.png --out=a.gif
"""

from typing import Any

from absl import flags

from hebbjax import cli
from hebbjax.cli import data_flags
lazy from hebbjax.report.forecast_files import write_forecast

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "The trained run.", required=True)
_OUT = flags.DEFINE_multi_string(
    "out",
    None,
    "A table (.csv, .parquet), recording (.npz), picture (.png, .pdf) or animation (.gif). "
    "Repeat it for several.",
    required=True,
)
_FRAME = flags.DEFINE_integer(
    "frame",
    None,
    "The last frame that the model sees, counting frames at the model's spacing from 0, whatever "
    "a table calls them. Without it, the last, or, for a drawing, --steps before that.",
)
_STEPS = flags.DEFINE_integer("steps", None, "Frames to forecast, if not the model's horizon.")
_SEED = flags.DEFINE_integer("seed", 0, "Fixes the draws of a model that samples.")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace files that hold something else.")


def main() -> None:
    options: dict[str, Any] = {
        flag.name: flag.value for flag in (_FRAME, _STEPS, _SEED, _OVERWRITE)
    }
    print(write_forecast(_WORKDIR.value, data_flags.read(), _OUT.value, **options))


if __name__ == "__main__":
    cli.run(main)
