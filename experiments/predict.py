"""Forecasts from one recording, and writes the forecast or draws it over the truth.

hebbjax predict --data=game.csv                     the built-in forecaster, to game.forecast.csv
hebbjax predict --data=game.csv --samples=20 --out=futures.parquet --memory=memory.png
hebbjax predict --workdir=runs/a --data=game.csv --frame=300 --out=a.png --out=a.gif
"""

from typing import Any

from absl import flags

from hebbjax import cli
from hebbjax.cli import data_flags
lazy from hebbjax.report.forecast_files import write_forecast

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "The trained run, if not the built-in forecaster.")
_OUT = flags.DEFINE_multi_string(
    "out",
    None,
    "A table (.csv, .parquet), recording (.npz), picture (.png, .pdf) or animation (.gif). "
    "Repeat it for several. Without it, NAME.forecast.csv.",
)
_FRAME = flags.DEFINE_integer(
    "frame",
    None,
    "The last frame that the model sees, counting frames at the model's spacing from 0, whatever "
    "a table calls them. Without it, the last, or, for a drawing, --steps before that.",
)
_STEPS = flags.DEFINE_integer("steps", None, "Frames to forecast, if not the model's horizon.")
_SAMPLES = flags.DEFINE_integer("samples", 0, "Other futures to add to a table.")
_MEMORY = flags.DEFINE_string("memory", None, "Draw what the memory has learned (.png, .pdf).")
_SEED = flags.DEFINE_integer("seed", 0, "Fixes the draws of a model that samples.")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace files that hold something else.")


def main() -> None:
    options: dict[str, Any] = {
        flag.name: flag.value for flag in (_FRAME, _STEPS, _SAMPLES, _MEMORY, _SEED, _OVERWRITE)
    }
    print(write_forecast(_WORKDIR.value, data_flags.read(), _OUT.value or (), **options))


if __name__ == "__main__":
    cli.run(main)
