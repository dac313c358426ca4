"""Reading a table with one row for each point in each frame."""

import re
from pathlib import Path

import numpy as np
from jaxtyping import Int

from hebbjax.data import checks, table_values, time_grid
from hebbjax.data.recording import MAP_CELLS, Recording, extent, offsets_of
from hebbjax.data.sc2.units import looks_like_game
from hebbjax.data.table_columns import DEFAULT_OPTIONS, TableOptions
from hebbjax.data.table_files import Cells, read_parquet_cells, read_text_cells
from hebbjax.errors import InputError

_FRAME_RATE = re.compile(
    r"\b(?:frame[ _]?rate|fps)\s*[:=]\s*(\d++(?:[.,]\d++)?)(?![\d.,]*[/\d])", re.IGNORECASE
)


def read_table(path: Path, options: TableOptions = DEFAULT_OPTIONS) -> Recording:
    """Reads delimited text or Parquet. The order of the rows does not affect the result."""
    with checks.blaming(path):
        read_cells = read_parquet_cells if path.suffix.lower() == ".parquet" else read_text_cells
        cells = read_cells(path, options)
        if cells.values.is_empty():
            raise InputError("the table has no rows")
        decimal = options.decimal or table_values.decimal_mark(cells)
        axes = [axis for axis in "xyz" if axis in cells.columns]
        points = np.stack([table_values.numbers(cells, axis, decimal) for axis in axes], axis=1)
        grid = _time_grid(cells, decimal)
        counts = np.bincount(grid.row_frames)
        _check_crowding(cells, grid, counts)
        ids, owners = (
            table_values.labels(cells, role) if role in cells.columns else None
            for role in ("id", "owner")
        )
        types, names = table_values.type_codes(cells) if "type" in cells.columns else (None, ())
        if ids is None:
            tie_breaks = [labels for labels in (types, owners) if labels is not None]
            order = np.lexsort((*tie_breaks, *points.T[::-1], grid.row_frames))
        else:
            order = np.lexsort((ids, grid.row_frames))
            _check_repeats(cells, grid, ids, order)
            if "frame" not in cells.columns:
                _check_shared_clock(ids[order], counts)
        unit = _length_unit(cells, axes) or (MAP_CELLS if looks_like_game(names, points) else "")
    return Recording(
        points=points[order],
        offsets=offsets_of(counts),
        ticks=grid.ticks,
        spacing=options.spacing or grid.spacing,
        bounds=extent(points),
        origin="table",
        name=path.stem,
        unit=unit,
        start=grid.start,
        ids=None if ids is None else ids[order],
        owners=None if owners is None else owners[order],
        types=None if types is None else types[order],
        type_names=names,
    )


def _time_grid(cells: Cells, decimal: str) -> time_grid.TimeGrid:
    if "frame" not in cells.columns:
        return time_grid.grid_from_times(table_values.seconds(cells, decimal), cells.place)
    numbers = table_values.frame_numbers(cells, decimal)
    if "time" in cells.columns:
        return time_grid.grid_from_both(numbers, table_values.seconds(cells, decimal), cells.place)
    stated = _FRAME_RATE.search(cells.preamble)
    frame_rate = float(stated[1].replace(",", ".")) if stated else None
    return time_grid.grid_from_frames(numbers, frame_rate or None)


def _length_unit(cells: Cells, axes: list[str]) -> str:
    units = {cells.columns[axis].unit for axis in axes} - {""}
    if len(units) > 1:
        headers = " and ".join(repr(cells.columns[axis].header) for axis in axes)
        raise InputError(f"the columns {headers} have different units; convert them to one")
    return units.pop() if units else ""


def _check_crowding(
    cells: Cells, grid: time_grid.TimeGrid, counts: Int[np.ndarray, " frames"]
) -> None:
    if counts.max() > checks.MAX_POINTS_PER_FRAME:
        raise InputError(
            f"the frame of {cells.place(np.argmax(grid.row_frames == counts.argmax()))} has"
            f" {counts.max():,} points; the limit is {checks.MAX_POINTS_PER_FRAME:,}"
        )


def _check_shared_clock(ids: Int[np.ndarray, " rows"], counts: Int[np.ndarray, " frames"]) -> None:
    """Refuses tracks that take turns, which would be read as one point that jumps about."""
    lone = ids[np.repeat(counts == 1, counts)]
    if 2 * np.sum(lone[1:] != lone[:-1]) > len(ids) >= 2 * len(np.unique(lone)):
        raise InputError(
            "the tracks do not share their times, so each frame would hold one point;"
            " resample them to common times, or add a frame column"
        )


def _check_repeats(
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
