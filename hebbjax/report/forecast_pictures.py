"""A forecast drawn over the truth."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbjax.data.recording import extent
from hebbjax.data.windows import spread
from hebbjax.evaluation.prediction import Prediction
from hebbjax.report.figures import COLOURS, save_figure, set_plain_text

_MOST_PANELS = 3
_FRAMES_PER_SECOND = 5


def save_picture(prediction: Prediction, path: Path) -> None:
    """The first, a middle and the last step, side by side."""
    steps = spread(np.arange(len(prediction.forecast)), _MOST_PANELS)
    figure, panels = _figure(prediction, len(steps))
    for axes, step in zip(panels, steps, strict=True):
        _draw(axes, prediction, step)
    _add_legend(figure)
    save_figure(figure, path, path.suffix)


def save_animation(prediction: Prediction, path: Path) -> None:
    figure, (axes,) = _figure(prediction, 1)
    writer = PillowWriter(fps=_FRAMES_PER_SECOND)
    with writer.saving(figure, path, dpi=90):
        for step in range(len(prediction.forecast)):
            for points in list(axes.collections):
                points.remove()
            _draw(axes, prediction, step)
            if step == 0:
                _add_legend(figure)
                figure.draw_without_rendering()
                figure.set_layout_engine("none")  # So that the axes hold still.
            writer.grab_frame()


def _figure(prediction: Prediction, panels: int) -> tuple[Figure, list[Axes]]:
    history, forecast, truth = prediction
    low, high = extent(np.concatenate([history.frames()[-1], forecast.points, *truth]))
    # Points on a line are drawn along x.
    low, high = np.append(low, 0)[:2], np.append(high, 0)[:2]
    margin = 0.05 * (high - low).max() or 1.0
    width, height = high - low + 2 * margin
    size = (0.6 + 4.6 * panels, 1.5 + 4.4 * np.clip(height / width, 0.4, 1.3))
    figure = Figure(figsize=size, layout="constrained")
    set_plain_text(figure.suptitle(""), f"{history.name} (origin: {history.origin})")
    unit = f" ({history.unit})" if history.unit else ""
    row = list(figure.subplots(1, panels, squeeze=False)[0])
    for axes in row:
        axes.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + margin))
        axes.set_aspect("equal")
        set_plain_text(axes.xaxis.label, f"x{unit}")
        set_plain_text(axes.yaxis.label, f"y{unit}")
    return figure, row


def _draw(axes: Axes, prediction: Prediction, step: int) -> None:
    history, forecast, truth = prediction

    def scatter(points: np.ndarray, label: str, **style: Any) -> None:
        y = points[:, 1] if points.shape[1] > 1 else np.zeros(len(points))
        axes.scatter(points[:, 0], y, label=label, **style)

    scatter(history.frames()[-1], "last frame seen", s=10, color="0.75")
    if step < len(truth):
        scatter(truth[step], "truth", s=34, facecolors="none", edgecolors=COLOURS[0])
    scatter(forecast.points[forecast.rows(step)], "forecast", s=8, color=COLOURS[1])
    seconds = f" (+{(step + 1) * forecast.spacing:.3g} s)" if forecast.spacing else ""
    axes.set_title(f"step {step + 1}{seconds}")


def _add_legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
