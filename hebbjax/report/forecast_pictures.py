"""A forecast drawn over the truth, and what the memory has learned."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from jaxtyping import Float
from matplotlib.animation import PillowWriter
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hebbjax.data import Recording
from hebbjax.data.recording import extent
from hebbjax.data.windows import spread
from hebbjax.evaluation.prediction import Prediction
from hebbjax.report import figures
from hebbjax.report.figures import in_plane

_MOST_PANELS = 3
_FRAMES_PER_SECOND = 5
_TRACK_FRAMES, _MOST_DRAWN_FUTURES, _DRAWN_LAGS = 8, 20, 4
_MOST_GROUND_POINTS = 50_000
_GREY = "0.25"
_STYLES: dict[str, dict[str, Any]] = {
    "forecast": {"marker": "o", "markersize": 3.5, "linestyle": ""},
    "truth": {"marker": "o", "markersize": 6.5, "linestyle": "", "mfc": "none", "mew": 0.6},
    "last seen": {"marker": "o", "markersize": 2, "linestyle": "", "alpha": 0.5},
    "recent track": {"linewidth": 1.1, "linestyle": ":", "alpha": 0.7},
    "sampled futures": {"linewidth": 0.6, "alpha": 0.25},
}


def save_picture(prediction: Prediction, path: Path) -> None:
    """The first, a middle and the last step, side by side."""
    steps = spread(np.arange(len(prediction.forecast)), _MOST_PANELS)
    figure, panels = _figure(prediction.history, _all_points(prediction), len(steps))
    for axes, step in zip(panels, steps, strict=True):
        _draw(axes, prediction, step)
    _add_legend(figure, prediction)
    figure.draw_without_rendering()  # With equal axes, the layout needs a second pass.
    figures.save_figure(figure, path, path.suffix)


def save_animation(prediction: Prediction, path: Path) -> None:
    figure, (axes,) = _figure(prediction.history, _all_points(prediction), 1, panel_inches=6.4)
    writer = PillowWriter(fps=_FRAMES_PER_SECOND)
    with writer.saving(figure, path, dpi=90):
        for step in range(len(prediction.forecast)):
            for artist in [*axes.collections, *axes.lines]:
                artist.remove()
            _draw(axes, prediction, step)
            if step == 0:
                _add_legend(figure, prediction)
                figure.draw_without_rendering()
                figure.set_layout_engine("none")  # So that the axes hold still.
            writer.grab_frame()


def draw_memory(prediction: Prediction) -> Figure:
    """Each neuron at its place, with the start of the path that it has learned."""
    assert prediction.stream
    history, (places, moves, usage) = prediction.history, prediction.stream.learned_paths()
    ground = in_plane(spread(history.points, _MOST_GROUND_POINTS))
    figure, (axes,) = _figure(history, ground, 1, panel_inches=9)
    axes.scatter(ground[:, 0], ground[:, 1], s=3, color="0.88", linewidths=0, rasterized=True)
    places, moves = in_plane(places), in_plane(moves[:, :_DRAWN_LAGS])
    headings = np.arctan2(*np.nan_to_num(moves[:, 0]).T[::-1])
    colours = matplotlib.colormaps["hsv"](headings / (2 * np.pi) % 1) * [0.85, 0.85, 0.85, 1]
    colours[:, 3] = 0.35 + 0.65 * np.sqrt(usage / usage.max(initial=1))
    paths = np.concatenate([places[:, None], places[:, None] + moves], axis=1)
    axes.add_collection(LineCollection(list(paths), colors=colours, linewidths=0.8))
    axes.scatter(places[:, 0], places[:, 1], s=3, color=_GREY, linewidths=0)
    axes.set_title(
        f"{len(places):,} neurons after {len(history):,} frames, and where points go from each\n"
        "Colour is heading, and faint paths are little used. Grey is all that was seen."
    )
    return figure


def _all_points(prediction: Prediction) -> Float[np.ndarray, "points 2"]:
    history, forecast, truth, *_ = prediction
    return in_plane(np.concatenate([*history.frames(-1), forecast.points, *truth]))


def _figure(
    history: Recording, shown: Float[np.ndarray, "points 2"], panels: int, panel_inches: float = 4.6
) -> tuple[Figure, list[Axes]]:
    low, high = extent(shown)
    margin = 0.05 * (high - low).max() or 1.0
    width, height = high - low + 2 * margin
    size = (
        0.6 + panel_inches * panels,
        1.5 + 0.95 * panel_inches * np.clip(height / width, 0.4, 1.3),
    )
    figure, (row,) = figures.panels(1, panels, size)
    figures.set_plain_text(figure.suptitle(""), f"{history.name} (origin: {history.origin})")
    for axes in row:
        axes.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + margin))
        axes.set_aspect("equal")
        figures.label_positions(axes, history.unit)
    return figure, list(row)


def _sides(prediction: Prediction) -> list[figures.Side]:
    """Of the last frame's points. A model that does not follow points knows no owners."""
    forecast, count = prediction.forecast, prediction.history.counts[-1]
    owners = None if forecast.owners is None else forecast.owners[:count]
    return figures.sides_of(owners, count, forecast.owner_names)


def _draw(axes: Axes, prediction: Prediction, step: int) -> None:
    history, forecast, truth, futures, stream = prediction
    last, points = history.frames(-1)[0], forecast.points[forecast.rows(step)]

    def dots(points: np.ndarray, kind: str, colour: str) -> None:
        axes.plot(*in_plane(points).T, color=colour, **_STYLES[kind])

    def lines(paths: Float[np.ndarray, "steps paths dim"], kind: str, colour: str) -> None:
        segments = list(in_plane(paths).swapaxes(0, 1))
        axes.add_collection(LineCollection(segments, colors=colour, **_STYLES[kind]))

    if step < len(truth):
        dots(truth[step], "truth", _GREY)
    for _, colour, rows in _sides(prediction):
        dots(last[rows], "last seen", colour)
        dots(points if forecast.owners is None else points[rows], "forecast", colour)
        if stream:
            lines(stream.recent_tracks(_TRACK_FRAMES)[:, rows], "recent track", colour)
        for future in () if futures is None else futures[:_MOST_DRAWN_FUTURES]:
            lines(np.vstack([last[None], future[: step + 1]])[:, rows], "sampled futures", colour)
    seconds = f" (+{(step + 1) * forecast.spacing:.3g} s)" if forecast.spacing else ""
    axes.set_title(f"step {step + 1}{seconds}")


def _add_legend(figure: Figure, prediction: Prediction) -> None:
    kinds = list(_STYLES)[: None if prediction.stream else 3]
    entries = [(kind, Line2D([], [], color=_GREY, **_STYLES[kind])) for kind in kinds]
    if len(sides := _sides(prediction)) > 1:
        entries += [(side.label, Line2D([], [], color=side.colour, linewidth=5)) for side in sides]
    labels, handles = zip(*entries, strict=True)
    columns = int(figure.get_figwidth() // 1.7)
    blanks = [""] * len(labels)
    legend = figure.legend(
        handles, blanks, loc="outside lower center", ncols=columns, frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        figures.set_plain_text(text, label)
