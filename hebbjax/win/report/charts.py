"""The chart of one game, and the plot of a win predictor's scores."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbjax.files import atomic_path
from hebbjax.report.figures import COLOURS, panels, save_figure, set_plain_text
from hebbjax.win.prediction import WinPrediction

_LEAST_GAMES = 10
_LINE_INCHES = 0.19


def write_chart(prediction: WinPrediction, path: Path, overwrite: bool) -> None:
    """Player 1's probability over time, with the swings numbered and explained below."""
    p, minutes, swings = prediction.p_player1, prediction.seconds / 60, prediction.swings()
    players = [f"Player {n} ({race})" for n, race in enumerate(prediction.timeline.races, 1)]
    # Placed by hand, since a layout engine would take longer than all the rest.
    notes = 0.65 + 3.4 * _LINE_INCHES * len(swings)
    figure = Figure(figsize=(9.5, height := notes + 4.25))
    axes = figure.add_axes((0.08, notes / height, 0.9, 3.55 / height))
    axes.plot(minutes, p, color="black", linewidth=1.5)
    for edge, player, colour in zip((np.maximum, np.minimum), players, COLOURS, strict=False):
        style: dict[str, Any] = {"color": colour, "alpha": 0.25, "linewidth": 0}
        axes.fill_between(minutes, 0.5, edge(p, 0.5), label=f"{player} ahead", **style)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    for number, swing in enumerate(swings):
        start, end, gainer = minutes[swing.first], minutes[swing.last], int(swing.change < 0)
        axes.axvspan(start, end, facecolor="0.9", edgecolor="white", zorder=0)
        axes.text((start + end) / 2, 1.03, str(number + 1), ha="center", va="center", weight="bold")
        heading = (
            f"{number + 1}.  {_clock(start)} to {_clock(end)}: {players[gainer]} gains "
            f"{100 * abs(swing.change):.0f} points"
        )
        top = (notes - 0.6 - 3.4 * _LINE_INCHES * number) / height
        figure.text(0.08, top, heading, color=COLOURS[gainer], weight="bold", va="top")
        causes = "\n".join(f"Player {n}: {line}" for n, line in enumerate(swing.causes, 1))
        figure.text(0.107, top - _LINE_INCHES / height, causes, size=9, va="top", linespacing=1.4)
    set_plain_text(axes.set_title("", loc="left", y=1.1), prediction.replay.name)
    axes.set(xlabel="game time (minutes)", ylabel="chance that player 1 wins", ylim=(-0.02, 1.07))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    with atomic_path(path, overwrite=overwrite) as partial:
        save_figure(figure, partial, path.suffix, dpi=110)


def write_score_plot(result: dict[str, Any], path: Path, overwrite: bool) -> None:
    """Calibration, and log loss and accuracy by minute, with the model's 95% intervals."""
    figure, ((calibration, *by_minute),) = panels(1, 3, (12, 4))
    calibration.plot([0.5, 1], [0.5, 1], color="0.6", linestyle=":")
    bins = result["scores"]["model"]["calibration"]
    _plot(calibration, [b["p"] for b in bins], [b["won"] for b in bins], "model", COLOURS[0])
    error = result["scores"]["model"]["calibration_error"]
    calibration.set(title=f"Calibration: expected error {error:.3f}")
    calibration.set(
        xlabel="probability given to the favourite", ylabel="how often the favourite won"
    )
    for axes, metric in zip(by_minute, ("log_loss", "accuracy"), strict=True):
        for (name, scores), colour in zip(result["scores"].items(), COLOURS, strict=False):
            rows = [
                r for r in scores["by_minute"] if r["games"] >= min(_LEAST_GAMES, result["games"])
            ]
            _plot(axes, [r["minute"] for r in rows], [r[metric] for r in rows], name, colour)
        axes.set(xlabel="minute of the game", ylabel=metric.replace("_", " "))
        axes.set_title(f"{axes.get_ylabel().capitalize()}, over {result['games']} games")
        axes.legend()
    with atomic_path(path, overwrite=overwrite) as partial:
        save_figure(figure, partial, path.suffix, dpi=100)


def _plot(axes: Axes, x: list[float], scores: list[dict[str, Any]], name: str, colour: str) -> None:
    axes.plot(x, [score["value"] for score in scores], marker=".", color=colour, label=name)
    if name == "model":
        low, high = np.transpose([score["interval"] or (np.nan, np.nan) for score in scores])
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)


def _clock(minutes: float) -> str:
    return "{}:{:02}".format(*divmod(round(60 * minutes), 60))
