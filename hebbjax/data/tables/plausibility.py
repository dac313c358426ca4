"""Refusing tables that could be read, but would give a wrong recording."""

import numpy as np
from jaxtyping import Float, Int

from hebbjax.data import checks
from hebbjax.data.tables import time_grid
from hebbjax.data.tables.cells import Cells
from hebbjax.errors import InputError

# How far a lone value may lie from the others, in multiples of their range. Values such as 999
# often stand for a missing position, so they are suspected sooner.
_FARTHEST_VALUE, _FARTHEST_NINES = 20, 2
_NINES = tuple(10.0**digits - 1 for digits in range(3, 10))
_LEAST_VALUES_FOR_A_RANGE = 8
_VALUES_SAMPLED = 10_000


def check_positions(
    cells: Cells, points: Float[np.ndarray, "rows dim"], counts: Int[np.ndarray, " frames"]
) -> None:
    """Refuses what marks a missing position: one value everywhere, or one far from all others."""
    axes = [cells.columns[axis].header for axis in "xyz"[: points.shape[1]]]
    is_marker = points[0, 0] == -1 or counts.min() > 1
    if len(counts) > 1 and is_marker and not np.ptp(points, axis=0).any():
        raise InputError(
            f"{' and '.join(axes)} are the same in every row, so they hold no positions; name"
            " other columns with --x_column and --y_column"
        )
    for header, column in zip(axes, points.T, strict=True):
        for value in (column.min(), column.max()):
            others, is_nines = column[column != value], abs(value) in _NINES
            least = 2 if is_nines else _LEAST_VALUES_FOR_A_RANGE
            if len(np.unique(others[:_VALUES_SAMPLED])) < least:
                continue
            # Against the widest axis, since motion may keep to a line.
            extent = np.ptp(points[column != value], axis=0).max()
            farthest = _FARTHEST_NINES if is_nines else _FARTHEST_VALUE
            if np.abs(others - value).min() > farthest * extent:
                raise InputError(
                    f"{cells.place(np.argmax(column == value))}: {header} is {value:g}, far from"
                    " all other positions; remove such rows, or pass --keep_outliers"
                )


def check_direction(
    seconds: Float[np.ndarray, " rows"], ids: Int[np.ndarray, " rows"] | None
) -> None:
    """Times that only fall down the table may be a clock that counts down, or rows in reverse."""
    steps = np.diff(seconds)
    if ids is not None and steps.max(initial=0) > 0:  # Each track may have its rows together.
        same_track = ids[1:] == ids[:-1]
        if np.count_nonzero(~same_track) < len(np.unique(ids)):
            steps = steps[same_track]
    if steps.max(initial=0) <= 0 and np.count_nonzero(steps) > 1:
        raise InputError(
            "the times fall from row to row; pass --clock=down if they count down, or --clock=up"
            " if the rows are in reverse order"
        )


def check_crowding(
    cells: Cells, grid: time_grid.TimeGrid, counts: Int[np.ndarray, " frames"]
) -> None:
    if counts.max() > checks.MAX_POINTS_PER_FRAME:
        raise InputError(
            f"the frame of {cells.place(np.argmax(grid.row_frames == counts.argmax()))} has"
            f" {counts.max():,} points; the limit is {checks.MAX_POINTS_PER_FRAME:,}"
        )


def check_shared_clock(ids: Int[np.ndarray, " rows"], counts: Int[np.ndarray, " frames"]) -> None:
    """Refuses tracks that take turns, which would be read as one point that jumps about."""
    lone = ids[np.repeat(counts == 1, counts)]
    if 2 * np.sum(lone[1:] != lone[:-1]) > len(ids) >= 2 * len(np.unique(lone)):
        raise InputError(
            "the tracks do not share their times, so each frame would hold one point;"
            " resample them to common times, or add a frame column"
        )


def check_repeats(
    cells: Cells,
    grid: time_grid.TimeGrid,
    ids: Int[np.ndarray, " rows"],
    order: Int[np.ndarray, " rows"],
) -> None:
    """Refuses an id that is twice in a frame. `order` sorts the rows by frame, then by id."""
    if checks.first_repeat(grid.row_frames[order], ids[order]) is None:
        return
    # Sorted rows answer quickly whether there is a repeat, but not which comes first in the file.
    earlier, row = checks.first_repeat(grid.row_frames, ids) or (0, 0)
    role = "frame" if "frame" in cells.columns else "time"
    raise InputError(
        f"{cells.place(row)} repeats {role} {cells.values[role][row]} and id"
        f" {cells.values['id'][row]!r} from {cells.place(earlier)}; remove one, or ignore the ids"
        " with --id_column="
    )
