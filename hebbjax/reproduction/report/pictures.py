"""The paper's figures that show frames, weights and forecasts, drawn from results.json."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hebbjax.data.raster import PAPER_SIZE, rasterise
from hebbjax.data.recording import extent
from hebbjax.report.figures import COLOURS, label_positions, panels, sides_of
from hebbjax.reproduction.configs import MAIN
from hebbjax.reproduction.scores import Results
from hebbjax.reproduction.tables import NAMES

_TITLES = NAMES | {"truth": "Truth"}


def sparse_map(results: Results) -> Figure:
    frame = results["exhibits"]["frame"]
    points, owners = np.array(frame["points"]), np.array(frame["owners"])
    figure, ((left, right),) = panels(1, 2, (10, 4.8))
    for side in (sides := sides_of(owners, len(points))):
        left.scatter(*points[side.rows].T, s=12, color=side.colour, label=side.label)
    if len(sides) > 1:
        left.legend()
    left.set(title=f"(a) A set of {len(points)} points", aspect="equal", adjustable="datalim")
    label_positions(left, results["unit"])
    image = rasterise(np.array(frame["scaled"]))
    right.imshow(image, cmap="gray_r", origin="lower", interpolation="nearest")
    title = f"(b) As {PAPER_SIZE} by {PAPER_SIZE} pixels: {image.mean():.2%} occupied"
    right.set(title=title, xlabel="x (pixels)", ylabel="y (pixels)")
    return figure


def moving_weights(results: Results) -> Figure:
    points = np.array(results["exhibits"]["frame"]["scaled"])
    weights = {cell: np.array(matrix) for cell, matrix in results["exhibits"]["weights"].items()}
    start = weights["wta-k5"]
    nearest = points[np.linalg.norm(start[:, None] - points[None], axis=2).argmin(axis=1)]
    figure, (row,) = panels(1, 3, (11, 4.4))
    ends = {
        "(a) Each neuron's nearest point": nearest,
        "(b) After training by equation 2": weights["equation-2"],
        "(c) After training by equation 4": weights[MAIN],
    }
    for axes, (title, end) in zip(row, ends.items(), strict=True):
        moves = list(np.stack([start, end], axis=1))
        axes.add_collection(LineCollection(moves, colors="0.8", zorder=0))
        axes.scatter(*points.T, s=10, color=COLOURS[0], label="points of one frame")
        axes.scatter(*start.T, s=18, facecolors="none", edgecolors="0.3", label="initial weights")
        if end is not nearest:
            axes.scatter(*end.T, s=28, marker="x", color=COLOURS[1], label="trained weights")
        axes.set(title=title, xlabel="x (scaled)", ylabel="y (scaled)")
        axes.set_aspect("equal", adjustable="datalim")
    figure.legend(*row[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def neuron_activity(results: Results) -> Figure:
    figure, axes = panels(2, 2, (11, 5.6), sharex=True, sharey="row", height_ratios=(2, 1))
    titles = {"wta-k3": "(a) Before", "hebbian-k3": "(b) After"}
    for (top, bottom), (cell, title) in zip(axes.T, titles.items(), strict=True):
        firings = results["exhibits"]["firings"][cell]
        points, neurons = firings["shape"]
        dots = top.scatter(
            firings["neurons"], firings["points"], c=firings["values"], s=7, marker="s", clim=(0, 1)
        )
        activity = np.bincount(np.array(firings["neurons"], int), minlength=neurons) / points
        top.set(title=f"{title} learning: {np.count_nonzero(activity)} neurons fire")
        bottom.bar(np.arange(neurons), activity, width=1.5, color=COLOURS[0])
        bottom.axhline(3 / neurons, color=COLOURS[1], linewidth=1, label="optimum, k/d")
        top.set_ylabel("point")
        bottom.set(xlabel="neuron of the last layer", ylabel="activity p")
    bottom.legend()
    figure.colorbar(dots, ax=axes[0], label="output")
    return figure


def rolled_out_frames(results: Results) -> Figure:
    roll_out, spacing = results["exhibits"]["roll_out"], results["spacing"]
    times = [f"T + {s * spacing:.3g} s" if spacing else f"step {s}" for s in roll_out["steps"]]
    names = "truth", MAIN, "default"
    grid = [roll_out["frames"][name] for name in names]
    return _frame_grid(grid, [_TITLES[name] for name in names], times, results["unit"], 1.85)


def next_frames(results: Results) -> Figure:
    examples, names = results["exhibits"]["next_frames"], ("truth", MAIN, "convlstm")
    grid = [[example[name] for name in names] for example in examples]
    rows = [f"Example {number + 1}" for number in range(len(grid))]
    return _frame_grid(grid, rows, [_TITLES[name] for name in names], results["unit"], 3.2)


def _frame_grid(
    grid: list[list[ArrayLike]], rows: list[str], columns: list[str], unit: str, inches: float
) -> Figure:
    frames = [[np.reshape(frame, (-1, 2)) for frame in row] for row in grid]
    width, height = np.ptp(extent(np.concatenate([np.concatenate(row) for row in frames])), axis=0)
    tall = inches * np.clip(height / (width or 1), 0.9, 1.2)
    size = inches * len(columns) + 0.8, tall * len(rows) + 0.8
    figure, axes = panels(len(rows), len(columns), size, sharex=True, sharey=True)
    for (row, column), panel in np.ndenumerate(axes):
        panel.scatter(*frames[row][column].T, s=2 * inches, color="black", linewidths=0)
        panel.set(aspect="equal", title="" if row else columns[column])
        label_positions(panel, unit)
        panel.set_ylabel(f"{rows[row]}\n{panel.get_ylabel()}")
        panel.label_outer()
    return figure
