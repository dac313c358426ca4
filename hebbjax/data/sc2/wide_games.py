"""Reading the public engine-recorded games: Parquet with a row a frame and a column a unit."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float

from hebbjax.data import checks, ragged
from hebbjax.data.recording import MAP_CELLS, Recording, extent, offsets_of
from hebbjax.data.sc2.replay.events import LOOPS_PER_SECOND
from hebbjax.data.sc2.units import is_mobile_unit
from hebbjax.data.tables import parquet_sizes, time_grid
from hebbjax.data.tables.cells import POLARS_ERRORS, count_rows, first_long_cell
from hebbjax.errors import InputError

_LOOP = "game_loop"
_POSITION_COLUMN = re.compile(r"p(?P<owner>\d+)_.+_(?P<type>[^_]+)_\d+_pos_\(X,Y,Z\)")
_DECIMALS = 3  # As in the CSV copies of these games, so that both forms have identical points.


def is_wide_game(path: Path) -> bool:
    """Whether `path` is Parquet with `game_loop` and columns like `p1_bot_scv_001_pos_(X,Y,Z)`."""
    try:
        names = pl.scan_parquet(path, glob=False).collect_schema().names()
    except POLARS_ERRORS:
        return False
    return _LOOP in names and any(map(_POSITION_COLUMN.fullmatch, names))


def read_wide_game(path: Path) -> Recording:
    """The mobile units, from the first frame that has one. Ids count up in column order."""
    with checks.blaming(path):
        try:
            table = pl.scan_parquet(path, glob=False)
            columns = map(_POSITION_COLUMN.fullmatch, table.collect_schema().names())
            units = [column for column in columns if column and is_mobile_unit(column["type"])]
            frames = count_rows(table)
            checks.check_count(frames, "frames", checks.MAX_FRAMES)
            checks.check_count(frames * len(units), "cells for positions", checks.MAX_ROWS)
            rows = _load(path, table, [_LOOP, *(unit.string for unit in units)]).sort(_LOOP)
            loops = rows[_LOOP].to_physical().to_numpy()
            positions = _positions(rows.drop(_LOOP), rows.height)
        except POLARS_ERRORS as error:
            raise InputError("the game's columns are damaged") from error
        present = ~np.isnan(positions).all(axis=2)
        if not present.any():
            raise InputError("the game has no positions of mobile units")
        first = int(present.any(axis=1).argmax())
        loops = checks.as_integers(loops[first:], _LOOP)
        if not 0 <= loops[0] <= loops[-1] < 2**32:
            raise InputError(f"{_LOOP} cannot run from {loops[0]} to {loops[-1]}")
        if np.any(repeated := np.diff(loops) == 0):
            raise InputError(f"two rows have {_LOOP} {loops[repeated.argmax()]}")
    grid = time_grid.grid_from_frames(loops, LOOPS_PER_SECOND)
    with np.errstate(over="ignore"):  # The recording refuses what is not finite.
        points = positions[present].round(_DECIMALS)
    row_units = np.nonzero(present)[1]
    types, names = ragged.sort_names(row_units, [unit["type"] for unit in units])
    return Recording(
        points=points,
        offsets=offsets_of(present[first:].sum(axis=1)),
        ticks=grid.ticks,
        spacing=grid.spacing,
        bounds=extent(points),
        origin="engine",
        name=path.stem,
        unit=MAP_CELLS,
        start=grid.start,
        ids=np.unique(row_units, return_inverse=True)[1],
        owners=np.array([int(unit["owner"]) for unit in units])[row_units],
        types=types,
        type_names=names,
    )


def _load(path: Path, table: pl.LazyFrame, names: list[str]) -> pl.DataFrame:
    """The named columns, unless they hold more than a game can."""
    cells = table.select(pl.selectors.by_name(names))
    for name, dtype in cells.collect_schema().items():
        if dtype.is_nested() or dtype == pl.Binary:
            raise InputError(f"column {name!r} holds {dtype}, not single values")
    parquet_sizes.check_unpacked(path, set(names))
    rows = cells.collect()
    if found := first_long_cell(rows):
        raise parquet_sizes.long_cell_error(found[0])
    return rows


def _positions(cells: pl.DataFrame, frames: int) -> Float[np.ndarray, "frames units 2"]:
    """Parses "(x, y, z)". A null, or a word such as `destroyed`, gives NaN."""
    positions = np.full((frames, cells.width, 2), np.nan)
    for unit, column in enumerate(cells):
        numbers = column.cast(pl.String).str.extract_groups(r"^\(\s*([^,\s]+)\s*,\s*([^,\s)]+)")
        positions[:, unit] = numbers.struct.unnest().cast(pl.Float64).to_numpy()
    return positions
