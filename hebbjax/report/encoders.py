"""A comparison of encoders as a table, and as a picture of their neurons."""

from pathlib import Path

import numpy as np
import tabulate
lazy from matplotlib.figure import Figure

from hebbjax.evaluation.encoders import Comparison
from hebbjax.report.scores import list_sources
lazy from hebbjax.report import figures

_METRICS = {"r2": "R²", "accuracy": "accuracy"}


def format_comparison(result: Comparison) -> str:
    probes = result["probes"]
    headers = ["run", "rule", "weights", "size", "reconstruction\nloss x 1000"]
    headers += [f"{name}\n{_METRICS[probe['metric']]}" for name, probe in probes.items()]
    rows = [
        [
            *(row.get(key) for key in ("run", "rule", "weights", "size")),
            None if row["reconstruction_loss"] is None else 1e3 * row["reconstruction_loss"],
            *row["probes"].values(),
            row["dead"],
            row.get("seconds"),
        ]
        for row in result["encoders"]
    ]
    formats = ["", "", "", "", ".3g", *[".3f"] * len(probes), ".0%", ".1f"]
    table = tabulate.tabulate(
        rows, [*headers, "dead", "training,\nseconds"], floatfmt=formats, missingval="-"
    )
    lines = [f"{result['sets']:,} sets of {list_sources(result['data'])}", "", table, ""]
    lines += [f"The probe of {name} is cross-validated {p['split']}." for name, p in probes.items()]
    if seen := [row["run"] for row in result["encoders"] if row.get("trained_on")]:
        lines.append(
            f"These sets, without labels, were among the training data of {', '.join(seen)}."
        )
    return "\n".join(lines).rstrip()


def write_neurons(result: Comparison, path: Path, overwrite: bool = False) -> None:
    figures.write_figure(_draw(result), path, overwrite)


def _draw(result: Comparison) -> Figure:
    """For each run: its neurons over the data, at the start and trained, and their activity."""
    rows = [row for row in result["encoders"] if "run" in row]
    runs = [
        dict(zip(("trained", "start", "random"), rows[n : n + 3], strict=True))
        for n in range(0, len(rows), 3)
    ]
    figure, grid = figures.panels(len(runs), 3, (14, 4.6 * len(runs)))
    x, y = figures.in_plane(np.array(result["points"])).T
    for run, (*maps, ranks) in zip(runs, grid, strict=True):
        for axes, name in zip(maps, ("start", "trained"), strict=True):
            places, activity = (
                figures.in_plane(np.array(run[name]["places"])),
                run[name]["activity"],
            )
            sizes = 4 + 50 * np.array(activity) if len(activity) == len(places) else 16
            axes.scatter(x, y, s=3, color="0.85", linewidths=0, rasterized=True)
            axes.scatter(
                places[:, 0], places[:, 1], sizes, figures.COLOURS[0], alpha=0.7, linewidths=0
            )
            axes.set_aspect("equal", "datalim")
            figures.set_plain_text(axes.title, f"{run[name]['run']}, {run[name]['rule']}: {name}")
        for colour, (name, row) in zip(figures.COLOURS, run.items(), strict=False):
            ranks.plot(sorted(row["activity"], reverse=True), color=colour, label=name)
        ranks.set(xlabel="neurons, most active first", ylabel="share of sets in which it fires")
        ranks.legend(frameon=False)
    return figure
