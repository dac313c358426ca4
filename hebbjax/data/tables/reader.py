"""Reading a table with one row for each point in each frame."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from jaxtyping import Int

from hebbjax.data import checks
from hebbjax.data.recording import MAP_CELLS, Recording, extent, offsets_of
from hebbjax.data.sc2.units import looks_like_game
from hebbjax.data.tables import parsing, plausibility, time_grid
from hebbjax.data.tables.cells import Cells, read_cells
from hebbjax.data.tables.columns import DEFAULT_OPTIONS, DataFrame, TableOptions
from hebbjax.errors import InputError

_FRAME_RATE = re.compile(
    r"\b(?:frame[ _]?rate|fps)\s*[:=]\s*(\d++(?:[.,]\d++)?)(?![\d.,]*[/\d])", re.IGNORECASE
)


def read_table(table: Path | DataFrame, options: TableOptions = DEFAULT_OPTIONS) -> list[Recording]:
    """Reads delimited text, Parquet or a data frame, as one recording a scene."""
    label, name = (table, table.stem) if isinstance(table, Path) else ("the data frame", "frame")
    with checks.blaming(label):
        return _scenes(read_cells(table, options), name, options)


def _scenes(cells: Cells, name: str, options: TableOptions) -> list[Recording]:
    if cells.values.is_empty():
        raise InputError("the table has no rows")
    decimal = options.decimal or parsing.decimal_mark(cells)
    scenes = parsing.labels(cells, "scene")[0] if "scene" in cells.columns else np.zeros(1)
    if (scenes == scenes[0]).all():
        return [_recording(cells, name, decimal, options)]
    order = np.argsort(scenes, kind="stable")
    parts = map(cells.select, np.split(order, np.flatnonzero(np.diff(scenes[order])) + 1))
    return [_recording(p, f"{name}-{p.values['scene'][0]}", decimal, options) for p in parts]


def _recording(cells: Cells, name: str, decimal: str, options: TableOptions) -> Recording:
    axes = [axis for axis in "xyz" if axis in cells.columns]
    points = np.stack([parsing.numbers(cells, axis, decimal) for axis in axes], axis=1)
    ids, id_names = parsing.labels(cells, "id") if "id" in cells.columns else (None, ())
    grid = _time_grid(cells, ids, decimal, options)
    counts = np.bincount(grid.row_frames)
    plausibility.check_crowding(cells, grid, counts)
    if ids is not None and len(counts) > 2 and len(np.unique(ids)) == len(ids):
        return _recording(_without_row_ids(cells, options), name, decimal, options)
    owners, owner_names = parsing.labels(cells, "owner") if "owner" in cells.columns else (None, ())
    types, names = parsing.type_codes(cells) if "type" in cells.columns else (None, ())
    if ids is None:
        tie_breaks = [labels for labels in (types, owners) if labels is not None]
        order = np.lexsort((*tie_breaks, *points.T[::-1], grid.row_frames))
    else:
        order = np.lexsort((ids, grid.row_frames))
        plausibility.check_repeats(cells, grid, ids, order)
        if "frame" not in cells.columns:
            plausibility.check_shared_clock(ids[order], counts)
    if not options.keep_outliers:
        plausibility.check_positions(cells, points, counts)
    unit = _length_unit(cells, axes) or options.unit
    return Recording(
        points=points[order],
        offsets=offsets_of(counts),
        ticks=grid.ticks,
        spacing=options.spacing or grid.spacing,
        bounds=extent(points),
        origin="table",
        name=name,
        unit=unit or (MAP_CELLS if looks_like_game(names, points) else ""),
        start=grid.start,
        ids=None if ids is None else ids[order],
        owners=None if owners is None else owners[order],
        types=None if types is None else types[order],
        type_names=names,
        id_names=id_names,
        owner_names=owner_names,
    )


def _without_row_ids(cells: Cells, options: TableOptions) -> Cells:
    """Ids that never recur number the rows. Another column may hold the tracks."""
    if options.id_column:
        raise InputError(
            f"no value of {options.id_column!r} is in two frames, so it names no tracks; choose"
            " another --id_column, or none with --id_column="
        )
    renamed = {"other_id": "id"}
    columns = {renamed.get(role, role): c for role, c in cells.columns.items() if role != "id"}
    values = cells.values.drop("id").rename(renamed, strict=False)
    return dataclasses.replace(cells, values=values, columns=columns)


def _time_grid(
    cells: Cells, ids: Int[np.ndarray, " rows"] | None, decimal: str, options: TableOptions
) -> time_grid.TimeGrid:
    numbers = parsing.frame_numbers(cells, decimal) if "frame" in cells.columns else None
    if "time" in cells.columns:
        # With a spacing given, the times only put the frames in order.
        unit = options.time_unit or cells.columns["time"].unit or ("s" if options.spacing else None)
        seconds = parsing.seconds(cells, decimal, unit)
        seconds = seconds.max() - seconds if options.clock == "down" else seconds
        if numbers is not None:
            return time_grid.grid_from_both(numbers, seconds, cells.place)
        if options.clock is None and not parsing.is_date(cells):
            plausibility.check_direction(seconds, ids)
        return time_grid.grid_from_times(seconds, cells.place)
    assert numbers is not None
    stated = _FRAME_RATE.search(cells.preamble)
    frame_rate = float(stated[1].replace(",", ".")) if stated else None
    return time_grid.grid_from_frames(numbers, frame_rate or None)


def _length_unit(cells: Cells, axes: list[str]) -> str:
    units = {cells.columns[axis].unit for axis in axes} - {""}
    if len(units) > 1:
        headers = " and ".join(repr(cells.columns[axis].header) for axis in axes)
        raise InputError(f"the columns {headers} have different units; convert them to one")
    return units.pop() if units else ""
