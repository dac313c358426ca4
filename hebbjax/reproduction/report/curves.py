"""The paper's figures that plot losses, drawn from results.json."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hebbjax.report.figures import COLOURS, panels
from hebbjax.reproduction.configs import MAIN, share_cell
from hebbjax.reproduction.scores import BySeed, Curve, Results, SweepScores
from hebbjax.reproduction.tables import NAMES

_SIZE = 11, 4.2
_LOSS = "loss (\N{MULTIPLICATION SIGN}10⁻³)"
_CELLS = MAIN, "self-supervised", "untrained", "convlstm", "default"
_COLOURS = dict(zip(_CELLS, COLOURS, strict=False))


def objective_and_loss(results: Results) -> Figure:
    scores, config = SweepScores(results["cells"]), results["config"]
    figure, ((left, right),) = panels(1, 2, _SIZE)
    for seed, curve in enumerate(scores.curves("hebbian-k1", "encoder")):
        epochs = np.divide(curve["steps"], config["encoder"]["epoch_steps"])
        best = np.argmin(curve["scores"])
        left.plot(epochs, curve["scores"], color="0.35", label=None if seed else "one seed")
        kept = None if seed else "the epoch kept"
        left.plot(epochs[best], curve["scores"][best], "v", color="#c00000", label=kept)
    xlabel = f"Hebbian epoch, of {config['encoder']['epoch_steps']} steps"
    left.set(title="(a) The objective at k = 1", xlabel=xlabel, ylabel="validation objective")
    left.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    left.legend()
    stops = {"wta-k1": "untrained", "early-k1": "stopped early", "hebbian-k1": "trained"}
    for (cell, name), colour in zip(stops.items(), COLOURS, strict=False):
        label = f"{name}: objective {scores.objective(cell).mean():.2f}"
        _plot_curves(right, scores.curves(cell, "decoder"), label, colour)
    _finish(right, "(b) Reconstruction by those encoders", "decoder step", f"validation {_LOSS}")
    return figure


def learning_curves(results: Results) -> Figure:
    scores = SweepScores(results["cells"])
    figure, ((left, right),) = panels(1, 2, _SIZE)
    for cell in ("untrained", "self-supervised", MAIN):
        stage = "encoder" if cell == "self-supervised" else "decoder"
        _plot_curves(left, scores.curves(cell, stage), NAMES[cell], _COLOURS[cell])
        _plot_curves(right, scores.curves(cell, "lstm"), NAMES[cell], _COLOURS[cell])
    _finish(left, "(a) Reconstruction", "decoder step", f"validation {_LOSS}")
    _finish(right, "(b) Prediction", "LSTM step", f"validation {_LOSS}")
    return figure


def limited_data(results: Results) -> Figure:
    scores, shares = SweepScores(results["cells"]), sorted({*results["config"]["data_shares"], 1})
    percents = 100 * np.array(shares)
    figure, (row,) = panels(1, 2, _SIZE)
    metrics = {"(a) Reconstruction": "reconstruction_loss", "(b) Prediction": "prediction"}
    for axes, (title, metric) in zip(row, metrics.items(), strict=True):
        for cell in ("self-supervised", MAIN):
            losses = np.array([scores.get(share_cell(cell, s), "test", metric) for s in shares]).T
            _plot_mean(axes, percents, losses, NAMES[cell], _COLOURS[cell], "o-")
        untrained = 1e3 * scores.get("untrained", "test", metric).mean()
        axes.axhline(untrained, color=_COLOURS["untrained"], linestyle="--", label="Untrained")
        axes.set_xscale("log")
        axes.set_xticks(percents, [f"{percent:g}%" for percent in percents])
        _finish(axes, title, "training frames that the encoder saw", f"test {_LOSS}")
    return figure


def loss_by_step(results: Results) -> Figure:
    scores, observe = SweepScores(results["cells"]), results["config"]["data"]["observe"]
    figure, ((left, right),) = panels(1, 2, (_SIZE[0], 5), sharey=True)

    def plot(axes: Axes, cell: str, metric: str, label: str, colour: str, fmt: str = "-") -> None:
        losses = scores.get(cell, "test", f"{metric}_by_step")
        _plot_mean(axes, 1 + np.arange(losses.shape[1]), losses, label, colour, fmt)

    for axes, others in ((left, ["convlstm"]), (right, ["self-supervised", "default"])):
        for cell in (MAIN, *others):
            plot(axes, cell, "prediction", NAMES[cell], _COLOURS[cell])
        axes.axvline(observe - 0.5, color="0.5", linestyle=":", label="observation ends")
    plot(left, "convlstm", "prediction_by_pixels", NAMES["by-pixels"], _COLOURS["convlstm"], "--")
    plot(right, MAIN, "last_frame", "Last frame", "black", "--")
    _finish(left, "(a) Against the ConvLSTM", "frame predicted", f"test {_LOSS}")
    _finish(right, "(b) Against other point-set models", "frame predicted", f"test {_LOSS}")
    return figure


def _plot_curves(axes: Axes, curves: list[Curve], label: str, colour: str) -> None:
    """Leaves out step 0, whose loss would dwarf the rest, and steps that some seed lacks."""
    end = min(len(curve["steps"]) for curve in curves)
    shown = slice(min(1, end - 1), end)
    losses = np.array([curve["scores"][shown] for curve in curves])
    _plot_mean(axes, curves[0]["steps"][shown], losses, label, colour, ".-")


def _plot_mean(axes: Axes, x: ArrayLike, losses: BySeed, label: str, colour: str, fmt: str) -> None:
    axes.plot(x, 1e3 * losses.mean(axis=0), fmt, color=colour, label=label)
    low, high = 1e3 * losses.min(axis=0), 1e3 * losses.max(axis=0)
    axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)


def _finish(axes: Axes, title: str, xlabel: str, ylabel: str) -> None:
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel, yscale="log")
    low, high = axes.get_ylim()
    if high / low < 1e3:
        spaced = ticker.LogLocator(subs=(1, 2, 5)) if high / low > 8 else ticker.AutoLocator()
        axes.yaxis.set_major_locator(spaced)
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter=ticker.NullFormatter())
    axes.grid(color="0.92")
    axes.legend(fontsize="small")
