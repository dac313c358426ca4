"""Writes player 1's chance of winning at each statistics sample of 1v1 replays.

hebbjax win-predict --replays=game.SC2Replay           writes game.win.csv and game.win.png here
hebbjax win-predict --replays=replays --out=wins.csv --charts=charts
"""

from absl import flags

from hebbjax import cli
lazy from hebbjax.win.report.files import write_win_predictions

_REPLAYS = flags.DEFINE_string("replays", None, "A replay, or a folder of them.", required=True)
_OUT = flags.DEFINE_string("out", None, "The table (.csv). A lone replay's chart goes beside it.")
_CHARTS = flags.DEFINE_string("charts", None, "A folder for one chart a replay.")
_WORKDIR = flags.DEFINE_string("workdir", None, "A run of win-train, in place of the built-in one.")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace files that hold something else.")


def main() -> None:
    write_win_predictions(
        _REPLAYS.value, _OUT.value, _WORKDIR.value, charts=_CHARTS.value, overwrite=_OVERWRITE.value
    )


if __name__ == "__main__":
    cli.run(main)
