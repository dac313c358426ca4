"""Scores a trained model: a forecast by step beside its baselines, or a win predictor by minute.

hebbjax evaluate --workdir=runs/a                  on the run's held-out data
hebbjax evaluate --workdir=runs/a --data=c.csv     on other data
hebbjax evaluate --data=c.csv                      the built-in forecaster, on your data
hebbjax evaluate --replays=replays                 the built-in win predictor, on your replays
hebbjax evaluate --replays=replays --folds=10      its config, cross-validated beside baselines
"""

import json
from pathlib import Path

from absl import flags

import hebbjax
from hebbjax import InputError, cli
from hebbjax.cli import data_flags
from hebbjax.cli.progress import show_progress
lazy from hebbjax.report.figures import picture_path
lazy from hebbjax.report.scores import format_evaluation
lazy from hebbjax.training.workdir import predicts_wins
lazy from hebbjax.win.report.charts import write_score_plot
lazy from hebbjax.win.report.tables import format_win_scores

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "The trained run, if not a built-in model.")
_JSON = flags.DEFINE_bool("json", False, "Print JSON in place of a table.")
_POSITIONS_ONLY = flags.DEFINE_bool("positions_only", False, "Hide ids, owners and types.")
_HISTORY = flags.DEFINE_integer("history", None, "The most past frames that a forecast may use.")
_REPLAYS = flags.DEFINE_string("replays", None, "Wins: a replay or a folder of them to score on.")
_FOLDS = flags.DEFINE_integer("folds", None, "Wins: retrain and cross-validate in this many folds.")
_HOLD_OUT = flags.DEFINE_string(
    "hold_out", None, "Wins: retrain without these replays; score them."
)
_PLOT = flags.DEFINE_string("plot", None, "Wins: draw the calibration and scores (.png, .pdf).")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace a --plot that holds something else.")


def main() -> None:
    if not (_WORKDIR.value or _REPLAYS.value or data_flags.DATA.value):
        raise InputError("name a run with --workdir, data with --data, or replays with --replays")
    workdir = _WORKDIR.value or None
    wins = predicts_wins(Path(workdir).expanduser()) if workdir else bool(_REPLAYS.value)
    for flag in (_POSITIONS_ONLY, _HISTORY) if wins else (_REPLAYS, _FOLDS, _HOLD_OUT, _PLOT):
        if flag.present:
            raise InputError(f"--{flag.name} is {'not' if wins else 'only'} for a win predictor")
    show_progress(on_stderr=True)
    if wins:
        plot = picture_path(_PLOT.value) if _PLOT.value else None
        replays = _REPLAYS.value or data_flags.DATA.value
        result = hebbjax.win_evaluate(
            _WORKDIR.value, replays, folds=_FOLDS.value, hold_out=_HOLD_OUT.value
        )
        if plot:
            write_score_plot(result, plot, _OVERWRITE.value)
    else:
        data = None if data_flags.DATA.value is None else data_flags.open_data()
        result = hebbjax.evaluate(
            workdir, data, positions_only=_POSITIONS_ONLY.value, history=_HISTORY.value
        )
    table = format_win_scores if wins else format_evaluation
    print(json.dumps(result, indent=2) if _JSON.value else table(result))


if __name__ == "__main__":
    cli.run(main)
