"""One page that shows what a recording holds."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hebbjax.data.raster import PAPER_SIZE, rasterise
from hebbjax.data.recording import Recording, extent
from hebbjax.data.space import Space
from hebbjax.data.windows import spread
from hebbjax.errors import InputError
from hebbjax.report import figures

_SAMPLES = 4
_MOST_TRACK_POINTS = 300_000
_MARGIN = 0.03


def write_picture(
    recordings: Sequence[Recording], path: str | Path, *, overwrite: bool = False
) -> None:
    """Draws the one recording in `recordings`. Without `overwrite`, a different file is kept."""
    path = figures.picture_path(path)
    if len(recordings) != 1:
        raise InputError(f"a picture is of one recording, and --data names {len(recordings)}")
    figures.write_figure(draw_recording(recordings[0]), path, overwrite)


def draw_recording(recording: Recording) -> Figure:
    """The tracks, the counts over time, and a few frames as points and as binary images."""
    if len(recording.points) == 0:
        raise InputError(f"{recording.name} has no points to draw")
    points, bounds = map(figures.in_plane, (recording.points, recording.bounds))
    recording = dataclasses.replace(recording, points=points, bounds=bounds)
    sides = figures.sides_of(recording.owners, len(recording.points))
    # The middles of equal stretches: a recording's very ends are often nearly empty.
    frames = np.unique(((np.arange(_SAMPLES) + 0.5) * len(recording) / _SAMPLES).astype(int))
    figure = Figure(figsize=(13, 11.5), layout="constrained")
    figures.set_plain_text(figure.suptitle(""), f"{recording.name} (origin: {recording.origin})")
    grid = figure.add_gridspec(3, height_ratios=(1.4, 1, 1.1))
    overview, samples, images = (figure.add_subfigure(grid[row]) for row in range(3))
    tracks, counts = overview.subplots(1, 2)
    _draw_tracks(tracks, recording, sides)
    _draw_counts(counts, recording, sides)
    images.suptitle(f"The same frames as binary {PAPER_SIZE} by {PAPER_SIZE} images")
    space = Space.fit([recording])
    for column, frame in enumerate(frames, start=1):
        _draw_frame(samples.add_subplot(1, len(frames), column), recording, sides, frame)
        image = rasterise(space.to_model(recording.points[recording.rows(frame)]))
        _draw_image(images.add_subplot(1, len(frames), column), image)
    return figure


def _draw_tracks(axes: Axes, recording: Recording, sides: list[figures.Side]) -> None:
    most_frames = max(2, len(recording) * _MOST_TRACK_POINTS // len(recording.points))
    frames = spread(np.arange(len(recording)), most_frames)
    drawn = np.isin(_row_frames(recording), frames)
    for side in sides:
        rows = np.flatnonzero(drawn & side.rows)
        tracks = _tracks(recording, frames, rows)
        lines = [track for track in tracks if len(track) > 1]
        axes.add_collection(
            LineCollection(lines, colors=side.colour, linewidths=0.5, alpha=0.4, rasterized=True)
        )
        x, y = np.reshape([track for track in tracks if len(track) == 1], (-1, 2)).T
        axes.scatter(x, y, s=2, color=side.colour, linewidths=0, rasterized=True)
    axes.set_title("all positions" if recording.ids is None else "tracks")
    _frame_space(axes, recording)
    figures.label_positions(axes, recording.unit)


def _tracks(
    recording: Recording, frames: Int[np.ndarray, " frames"], rows: Int[np.ndarray, " rows"]
) -> list[Float[np.ndarray, "_steps 2"]]:
    """Links `rows` by id from each of `frames` to the next, but not across an absence or a gap."""
    if recording.ids is None:
        return list(recording.points[rows, None])
    rows = rows[np.argsort(recording.ids[rows], kind="stable")]
    row_frames = _row_frames(recording)[rows]
    linked = (
        (np.diff(recording.ids[rows]) == 0)
        & (np.diff(np.searchsorted(frames, row_frames)) == 1)
        & (np.diff(recording.ticks[row_frames]) == np.diff(row_frames))
    )
    return np.split(recording.points[rows], np.flatnonzero(~linked) + 1)


def _draw_counts(axes: Axes, recording: Recording, sides: list[figures.Side]) -> None:
    after_gaps = np.flatnonzero(np.diff(recording.ticks) > 1) + 1
    times = np.insert(_times(recording), after_gaps, np.nan)
    for side in sides:
        counts = np.bincount(_row_frames(recording)[side.rows], minlength=len(recording))
        axes.plot(times, np.insert(counts, after_gaps, 0), color=side.colour, label=side.label)
    axes.set(title="points in each frame", xlabel="seconds" if recording.spacing else "frame")
    axes.set_ylim(bottom=0)
    if len(sides) > 1:
        axes.legend(loc="upper left", frameon=False)


def _draw_frame(axes: Axes, recording: Recording, sides: list[figures.Side], frame: int) -> None:
    rows = recording.rows(frame)
    for side in sides:
        x, y = recording.points[rows][side.rows[rows]].T
        axes.scatter(x, y, s=6, color=side.colour)
    time = f", {_times(recording)[frame]:,.2f} s" if recording.spacing else ""
    axes.set_title(f"frame {frame:,}{time}: {recording.counts[frame]:,} points", fontsize="medium")
    _frame_space(axes, recording)


def _draw_image(axes: Axes, image: Bool[np.ndarray, "size size"]) -> None:
    axes.imshow(image, cmap="binary", vmin=0, vmax=1, origin="lower", interpolation="none")
    axes.set_title(f"{image.sum():,} pixels set", fontsize="medium")


def _frame_space(axes: Axes, recording: Recording) -> None:
    low, high = extent(np.concatenate([recording.bounds, extent(recording.points)]))
    margin = _MARGIN * (high - low).max() or 1.0
    axes.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + margin))
    axes.set_aspect("equal")


def _row_frames(recording: Recording) -> Int[np.ndarray, " rows"]:
    return np.repeat(np.arange(len(recording)), recording.counts)


def _times(recording: Recording) -> Float[np.ndarray, " frames"]:
    """In seconds, or in ticks where the spacing is unknown."""
    return recording.start + recording.ticks * (recording.spacing or 1.0)
