"""The chart of one game, and the plot of a win predictor's scores."""

from pathlib import Path

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbjax.report.figures import COLOURS, panels, set_plain_text, write_figure
from hebbjax.win.evaluation.metrics import Estimate, Scores
from hebbjax.win.prediction import WinPrediction

_LEAST_GAMES = 10
_LINE_INCHES = 0.19
_NOTE_INCHES = 3.4 * _LINE_INCHES


def write_chart(prediction: WinPrediction, path: Path, overwrite: bool) -> None:
    """Player 1's probability over time, with the swings numbered and explained below."""
    p, minutes, swings = prediction.p_player1, prediction.seconds / 60, prediction.swings()
    players = [f"Player {n} ({race})" for n, race in enumerate(prediction.timeline.races, 1)]
    # Placed by hand, since a layout engine would take longer than all the rest.
    notes = 0.65 + _NOTE_INCHES * len(swings)
    figure = Figure(figsize=(9.5, height := notes + 4.25))
    axes = figure.add_axes((0.08, notes / height, 0.9, 3.55 / height))
    axes.plot(minutes, p, color="black", linewidth=1.5)
    for edge, player, colour in zip((np.maximum, np.minimum), players, COLOURS, strict=False):
        label = f"{player} ahead"
        axes.fill_between(minutes, 0.5, edge(p, 0.5), label=label, color=colour, alpha=0.25, lw=0)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    for number, swing in enumerate(swings):
        start, end, gainer = minutes[swing.first], minutes[swing.last], int(swing.change < 0)
        axes.axvspan(start, end, facecolor="0.9", edgecolor="white", zorder=0)
        axes.text((start + end) / 2, 1.03, str(number + 1), ha="center", va="center", weight="bold")
        heading = (
            f"{number + 1}.  {_clock(start)} to {_clock(end)}: {players[gainer]} gains "
            f"{100 * abs(swing.change):.0f} points"
        )
        top = (notes - 0.6 - _NOTE_INCHES * number) / height
        figure.text(0.08, top, heading, color=COLOURS[gainer], weight="bold", va="top")
        causes = "\n".join(f"Player {n}: {line}" for n, line in enumerate(swing.causes, 1))
        figure.text(0.107, top - _LINE_INCHES / height, causes, size=9, va="top", linespacing=1.4)
    set_plain_text(axes.set_title("", loc="left", y=1.1), prediction.replay.name)
    axes.set(xlabel="game time (minutes)", ylabel="chance that player 1 wins", ylim=(-0.02, 1.07))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    write_figure(figure, path, overwrite, dpi=110)


def write_score_plot(result: Scores, path: Path, overwrite: bool) -> None:
    """Calibration, and log loss and accuracy by minute, with the model's 95% intervals."""
    figure, ((calibration, *by_minute),) = panels(1, 3, (12, 4))
    calibration.plot([0.5, 1], [0.5, 1], color="0.6", linestyle=":")
    bins, error = (result["scores"]["model"][name] for name in ("calibration", "calibration_error"))
    _plot(calibration, [b["p"] for b in bins], [b["won"] for b in bins], "model", COLOURS[0])
    calibration.set(title=f"Calibration: expected error {error:.3f}")
    calibration.set_xlabel("probability given to the favourite")
    calibration.set_ylabel("how often the favourite won")
    least_games = min(_LEAST_GAMES, result["games"])
    for axes, metric in zip(by_minute, ("log_loss", "accuracy"), strict=True):
        for (name, scores), colour in zip(result["scores"].items(), COLOURS, strict=False):
            rows = [row for row in scores["by_minute"] if row["games"] >= least_games]
            _plot(axes, [r["minute"] for r in rows], [r[metric] for r in rows], name, colour)
        axes.set(xlabel="minute of the game", ylabel=metric.replace("_", " "))
        axes.set_title(f"{axes.get_ylabel().capitalize()}, over {result['games']} games")
        axes.legend()
    write_figure(figure, path, overwrite, dpi=100)


def _plot(axes: Axes, x: list[float], scores: list[Estimate], name: str, colour: str) -> None:
    axes.plot(x, [score["value"] for score in scores], marker=".", color=colour, label=name)
    if name == "model":
        low, high = np.transpose([score["interval"] or (np.nan, np.nan) for score in scores])
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)


def _clock(minutes: float) -> str:
    return "{}:{:02}".format(*divmod(round(60 * minutes), 60))
