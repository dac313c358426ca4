"""Splitting text, Parquet or a data frame into the cells of the columns that a recording needs."""

import csv
import dataclasses
import re
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from jaxtyping import Int

from hebbjax.data import checks
from hebbjax.data.tables import parquet_sizes
from hebbjax.data.tables.columns import (
    Column,
    DataFrame,
    TableOptions,
    find_columns,
    names_positions,
)
from hebbjax.errors import InputError

MAX_TEXT_COLUMNS = 20_000  # A spreadsheet has 16,384.
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)

_TEXT = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()
_WHITESPACE = " "
_SEPARATORS = ("\t", ";", ",", "|", _WHITESPACE)
_HEADER_SEARCH_LINES = 1000
_HEADER_SEARCH_CHARACTERS = 1_000_000
_UNIT_CELL = re.compile(r"\s*([(\[][^()\[\]]*[)\]])?\s*")
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,eE+-]*\s*")
# A quoted phrase or a word, with the unit that may follow it in brackets.
_WORD = re.compile(r'(?:"[^"]*"|\S+)(?:\s+[(\[][^)\]]{,40}[)\]])?')


@dataclasses.dataclass(frozen=True)
class Cells:
    """A table's values, not yet interpreted.

    Attributes:
        values: One column a role, named after the role. Blank cells are null.
        columns: Where each role was found.
        places: Each row's number in the file, counted from 1.
        place_name: What `places` counts: "line" or "row".
        preamble: The text above the first row.
    """

    values: pl.DataFrame
    columns: dict[str, Column]
    places: Int[np.ndarray, " rows"]
    place_name: str
    preamble: str = ""

    def place(self, row: int | np.integer) -> str:
        """Where a user finds `row`, such as "line 12"."""
        return f"{self.place_name} {self.places[row]}"

    def select(self, rows: Int[np.ndarray, " kept"]) -> Self:
        return dataclasses.replace(self, values=self.values[rows], places=self.places[rows])


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]

    @property
    def named_width(self) -> int:
        """The number of columns, without the unnamed ones that trailing separators leave."""
        return max((i for i, name in enumerate(self.names, start=1) if name.strip()), default=0)


def read_cells(source: Path | DataFrame, options: TableOptions) -> Cells:
    if not isinstance(source, Path):
        return _typed_cells(pl.DataFrame(source).lazy(), options)
    if source.suffix.lower() != ".parquet":
        return _text_cells(source, options)
    try:
        table = pl.scan_parquet(source, glob=False)
        columns = find_columns(names := table.collect_schema().names(), options)
        parquet_sizes.check_unpacked(source, {names[c.position] for c in columns.values()})
        return _typed_cells(table, options)
    except POLARS_ERRORS as error:
        raise InputError(parquet_sizes.DAMAGED) from error


def _typed_cells(table: pl.LazyFrame, options: TableOptions) -> Cells:
    columns = find_columns(table.collect_schema().names(), options)
    table = table.select(**{role: pl.nth(column.position) for role, column in columns.items()})
    for role, dtype in table.collect_schema().items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise InputError(f"column {columns[role].header!r} holds {dtype}, not single values")
        if dtype.is_temporal() and role != "time":  # Not every such value can be printed.
            table = table.with_columns(pl.col(role).to_physical())
    clock = "frame" if "frame" in columns else "time"
    _check_packed_size(table, [clock, *columns.keys() & {"scene"}])
    values = table.collect()
    return _tidy(Cells(values, columns, np.arange(1, values.height + 1), "row"))


def _text_cells(path: Path, options: TableOptions) -> Cells:
    checks.check_count(path.stat().st_size, "bytes of text", checks.MAX_TEXT_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("the file is not UTF-8 text; save it as UTF-8") from error
    top = text[:_HEADER_SEARCH_CHARACTERS].split("\n")[:_HEADER_SEARCH_LINES]
    if options.columns:
        header = _given_header(top, options.columns.split(","))
    else:
        header = _with_units(_find_header(top, options), top)
    columns = find_columns(header.names, options)
    checks.check_count(text.count("\n") - header.line, "rows", checks.MAX_ROWS)
    lines = _data_lines(text, header)
    if lines.is_empty():
        raise InputError("there are no rows below the header")
    fields, places = _split_lines(lines, header, {column.position for column in columns.values()})
    values = fields.select(**{role: str(column.position) for role, column in columns.items()})
    return _tidy(Cells(values, columns, places, "line", "\n".join(top[: places[0] - 1])))


def count_rows(table: pl.LazyFrame) -> int:
    """From a Parquet file's footer, without loading it."""
    try:
        return table.select(pl.len()).collect().item()
    except pl.exceptions.ComputeError as error:
        if "maximum allowed" not in str(error):  # Polars counts rows in 32 bits.
            raise
        raise InputError(f"there are billions of rows; the limit is {checks.MAX_ROWS:,}") from error


def first_long_cell(values: pl.DataFrame) -> tuple[str, int] | None:
    """The column and row of a cell that is too long. Raises `InputError` on too much text in all.

    Parquet stores a repeated cell once, but parsing makes every copy, so this must come first.
    """
    text_bytes = 0
    for column in values.select(_TEXT):
        sizes = column.str.len_bytes() if column.dtype == pl.String else column.cat.len_bytes()
        if (too_long := sizes > checks.MAX_CELL_BYTES).any():
            return column.name, too_long.arg_true()[0]
        text_bytes += int(sizes.cast(pl.Int64).sum())
    checks.check_count(text_bytes, "bytes of text", checks.MAX_TEXT_BYTES)
    return None


def _check_packed_size(table: pl.LazyFrame, clock: list[str]) -> None:
    """A few kilobytes of Parquet can hold billions of rows, so they are counted before loading."""
    rows = count_rows(table)
    checks.check_count(rows, "rows", checks.MAX_ROWS)
    if rows > checks.MAX_FRAMES:  # Smaller tables are cheap to load, and then a row can be named.
        fullest = table.group_by(clock).len().select(pl.max("len")).collect(engine="streaming")
        checks.check_count(fullest.item(), "points in one frame", checks.MAX_POINTS_PER_FRAME)


def _given_header(lines: list[str], names: list[str]) -> _Header:
    """The user's names, as if they stood just above the first row of numbers."""
    for number, line in enumerate(lines, start=1):
        rows = [row for row in _readings(number, line) if _holds_numbers(row.names)]
        if rows and not line.startswith("#"):
            if fitting := next((row for row in rows if row.named_width == len(names)), None):
                return _Header(number - 1, fitting.separator, names)
            raise InputError(
                f"--columns has {len(names)} names, but line {number} has"
                f" {max(row.named_width for row in rows)} fields"
            )
    raise InputError("there are no rows of numbers")


def _with_units(header: _Header, lines: list[str]) -> _Header:
    """Takes in a row such as `,(µm),(µm),(s)` just below the names."""
    units = _split("".join(lines[header.line : header.line + 1]), header.separator)
    if len(units) != len(header.names) or not all(map(_UNIT_CELL.fullmatch, units)):
        return header
    names = [f"{name} {unit}".strip() for name, unit in zip(header.names, units, strict=True)]
    return _Header(header.line + 1, header.separator, names)


def _find_header(lines: list[str], options: TableOptions) -> _Header:
    """The last line above the numbers that names x and y. It may be a comment."""
    candidates: list[_Header] = []
    for number, line in enumerate(lines, start=1):
        rows = [(header, _split(line, header.separator)) for header in candidates]
        if not line.startswith("#") and any(_holds_numbers(row) for _, row in rows):
            # Tabs in the header, say, may stand above rows that are aligned with spaces.
            fitting = (header for header, row in rows if len(row) >= header.named_width)
            return next(fitting, candidates[0])
        readings = _readings(number, line)
        candidates = [h for h in readings if names_positions(h.names, options)] or candidates
    return candidates[0] if candidates else _likeliest_header(lines)


def _likeliest_header(lines: list[str]) -> _Header:
    """The line just above the numbers, so that a message can list the columns there are."""
    above = None
    for number, line in enumerate(lines, start=1):
        readings = _readings(number, line)
        widest = max(readings, key=lambda reading: len(reading.names))
        reading = next((r for r in readings if len(r.names) >= 3), widest)
        if not line.startswith("#") and _holds_numbers(reading.names):
            if above is None:
                raise InputError(
                    f"line {number} holds numbers, but no header is above it;"
                    " name the columns, as in --columns=frame,id,x,y"
                )
            break
        if any(reading.names):
            above = reading
    if above is None:
        raise InputError("the file is empty")
    return above


def _readings(number: int, line: str) -> list[_Header]:
    names = line.lstrip(" ").removeprefix("#")
    readings = [_Header(number, separator, _split(names, separator)) for separator in _SEPARATORS]
    width = max(len(reading.names) for reading in readings)
    checks.check_count(width, f"columns on line {number}", MAX_TEXT_COLUMNS)
    return readings


def _split(line: str, separator: str) -> list[str]:
    if separator == _WHITESPACE:
        return [word.strip('"') for word in _WORD.findall(line)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A field too long to be a name.
        return []


def _holds_numbers(fields: list[str]) -> bool:
    return sum(bool(_NUMBER.fullmatch(field)) for field in fields) >= 2


def _data_lines(text: str, header: _Header) -> pl.DataFrame:
    """The `number` and `text` of the lines below the header, without blank lines and comments."""
    line = pl.col("text")
    blank = line.str.contains(r'^[\s,;|"]*$') & ~line.str.contains(r'^[^"]*"[^"]*$')
    # A row may start with # too, as in the id #7 or a spreadsheet's #N/A.
    comment = line.str.contains(rf"^\s*#(\s|#|[^{header.separator}]*$)")
    return (
        pl.Series("text", [text])
        .str.split("\n")[0]
        .to_frame("text")
        .with_row_index("number", offset=1)
        .slice(header.line)
        .filter(~blank & ~comment)
    )


def _split_lines(
    lines: pl.DataFrame, header: _Header, wanted: set[int]
) -> tuple[pl.DataFrame, Int[np.ndarray, " rows"]]:
    """Returns the `wanted` fields, named by position, and the line on which each row starts."""
    text, separator, width = lines["text"], header.separator, len(header.names)
    if separator == _WHITESPACE:
        text = text.str.strip_chars().str.replace_all(r"\s{2,}|\t", _WHITESPACE)
    # A quoted cell may hold line breaks.
    quotes = text.str.count_matches('"', literal=True).to_numpy()
    starts_row = (np.cumsum(quotes) - quotes) % 2 == 0
    numbers = lines["number"].to_numpy()
    places = numbers[starts_row]
    # One column more than the header has catches rows that are too long.
    names = separator.join(str(position) for position in range(width + 1))
    try:
        fields = pl.read_csv(
            "\n".join([names, text.str.join("\n").item(), ""]).encode(),
            separator=separator,
            columns=sorted({*wanted, width}),
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        fields = None
    if fields is None or fields.height != len(places) or quotes.sum() % 2:
        suspect = numbers[np.argmax(quotes % 2 if np.any(quotes % 2) else quotes)]
        raise InputError(f"a quotation mark is out of place, on line {suspect} or below")
    too_long = (fields[str(width)].str.strip_chars() != "").fill_null(False)
    if too_long.any():
        raise InputError(
            f"line {places[too_long.arg_true()[0]]} has more fields than the header's {width}"
        )
    # A row that lost a cell would shift its values into the wrong columns.
    unquoted = text.str.replace_all(r'"[^"]*"', "") if quotes.any() else text
    widths = unquoted.str.count_matches(separator, literal=True).to_numpy() + 1
    if np.any(too_short := (widths < header.named_width) & starts_row & (quotes % 2 == 0)):
        raise InputError(
            f"line {numbers[too_short.argmax()]} has fewer fields than the header's"
            f" {header.named_width}; if the header is at fault, replace it as in"
            " --columns=frame,id,x,y"
        )
    return fields, places


def _tidy(cells: Cells) -> Cells:
    """Trims text, and makes blank cells null."""
    if found := first_long_cell(cells.values):
        raise InputError(
            f"{cells.place(found[1])}: {cells.columns[found[0]].header} is longer"
            f" than the limit of {checks.MAX_CELL_BYTES:,} bytes"
        )
    trimmed = _TEXT.cast(pl.String).str.strip_chars(' \t\0\u00a0"').replace("", None)
    return dataclasses.replace(cells, values=cells.values.with_columns(trimmed))
