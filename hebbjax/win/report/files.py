"""Writing win probabilities as a table, with charts."""

import csv
import logging
import os
from pathlib import Path

from hebbjax.errors import InputError
from hebbjax.files import FORMULA_STARTS, atomic_path, printable
from hebbjax.win.games.reading import find_replays
from hebbjax.win.prediction import WinPrediction, predict_each
lazy from hebbjax.win.report.charts import write_chart

_LOG = logging.getLogger(__name__)


def write_win_predictions(
    replays: str | Path,
    out: str | Path | None = None,
    workdir: str | Path | None = None,
    *,
    charts: str | Path | None = None,
    overwrite: bool = False,
) -> None:
    """Writes the table `out`, by default NAME.win.csv here, for a replay or a folder of them.

    Each game's chart goes in the folder `charts`. Without one, a lone replay's goes beside `out`.
    """
    source, paths = Path(replays).expanduser(), find_replays(replays)
    is_folder = source.is_dir()
    default = f"{source.resolve().name if is_folder else source.stem}.win.csv"
    out = Path(out or default).expanduser()
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the name must end in .csv")
    rows = {}
    for prediction in predict_each(paths, workdir):
        name = prediction.replay.relative_to(source if is_folder else source.parent)
        rows[name] = prediction.seconds, prediction.p_player1
        if not is_folder:
            _LOG.info(_summary(prediction))
        if charts or not is_folder:
            chart = (Path(charts).expanduser() / name if charts else out).with_suffix(".png")
            try:
                write_chart(prediction, chart, overwrite)
            except InputError as error:
                if not is_folder:
                    raise
                _LOG.warning("No chart: %s", printable(str(error)))
    with (
        atomic_path(out, overwrite=overwrite) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["replay", "seconds", "p_player1"])
        for name, (seconds, probabilities) in sorted(rows.items()):
            text = printable(name.as_posix())
            # Still the same path, but a spreadsheet no longer takes it for a formula.
            text = f"{os.curdir}/{text}" if text.startswith(FORMULA_STARTS) else text
            table.writerows(
                (text, f"{s:.3f}", f"{p:.6f}") for s, p in zip(seconds, probabilities, strict=True)
            )
    drawn = f" and {charts or out.with_suffix('.png')}" if charts or not is_folder else ""
    _LOG.info(printable(f"Wrote {out}{drawn}: {len(rows)} game{'s' * (len(rows) > 1)}."))


def _summary(prediction: WinPrediction) -> str:
    """A name could hold a terminal's control codes, so only what is printable is kept."""
    swings = (": ".join(filter(None, prediction.describe(swing))) for swing in prediction.swings())
    return "\n  ".join(
        "".join(filter(str.isprintable, line)) for line in (prediction.title, *swings)
    )
