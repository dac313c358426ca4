"""Interpreting a table's cells as numbers, times and labels."""

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from hebbjax.data.tables.cells import Cells
from hebbjax.data.tables.columns import SECONDS_PER_UNIT, TIME_UNITS
from hebbjax.errors import InputError

_NUMERIC_ROLES = ("frame", "time", "x", "y", "z")
_ISO_DATE = r"^\d{4}[-/]\d\d[-/]\d\d"
_OTHER_DATE = r"^\d+[-/. ]\w+[-/. ]\d{2,4}( |$)"
_CLOCK = r"^(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$"
_YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)  # In seconds from 1970.
_DAY = SECONDS_PER_UNIT["d"]
_TOO_LATE_FOR_SECONDS = 1e11  # The year 5138 in seconds from 1970, but 1973 in milliseconds.
_SERIAL_DATES = (25_569, 73_050)  # A spreadsheet's numbers for the years 1970 to 2099.
# Seconds since midnight have that range too. A calendar step suggests dates only in 2000 to 2035.
_RECENT_DATES = range(36_526, 49_675)
_CALENDAR_MINUTES = (2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440)
_FASTEST_PLAUSIBLE_STEP = 1e-3

UNKNOWN_OWNER = -1

type Labels = tuple[Int[np.ndarray, " rows"], tuple[str, ...]]
"""A number for each row, and the text that each number stands for, if any."""

_GROUPED = {
    ".": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    ",": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}


def decimal_mark(cells: Cells) -> str:
    """The table's decimal mark, or an `InputError` where its numbers can be read in two ways."""
    texts = {
        role: cells.values[role]
        for role in _NUMERIC_ROLES
        if cells.values.schema.get(role) == pl.String
    }

    def find(pattern: str) -> list[tuple[str, pl.Series]]:
        matches = ((role, text.str.contains(pattern)) for role, text in texts.items())
        return [(role, rows) for role, rows in matches if rows.any()]

    commas = find(r"^[-+\u2212\d\s.]*,[\d.,eE+-]*$")
    if not commas:
        return "."
    # A mark is surely decimal where it cannot be grouping thousands, as in 1,5 or 1,234.5.
    sure = {
        mark
        for mark, other in (".,", ",.")
        for role, rows in find(rf"^[-+\u2212\d\s{other}]*[{mark}][\deE+-]*$")
        if (rows & ~texts[role].str.contains(_GROUPED[other])).any()
    }
    # Beside 1,5, the point in 128.925 could be either mark, unless some number shows both.
    grouped = find(r"^[-+]?\d+([.]\d{3})+,\d*$|^[-+]?\d+(,\d{3})+[.]\d*$")
    if len(sure) == 1 and (grouped or not find(r"^[-+\d]*\.[\deE+-]*$")):
        return sure.pop()
    role, rows = commas[0]
    complaint = "and the table leaves open what its comma means; pass --decimal=, or --decimal=."
    raise _bad_cell(cells, role, rows.arg_true()[0], complaint)


def numbers(cells: Cells, role: str, decimal: str) -> Float[np.ndarray, " rows"]:
    column = cells.values[role]
    plain = column.cast(pl.Float64, strict=False)
    if column.dtype != pl.String or (decimal == "." and not plain.has_nulls()):
        return _finite(cells, role, plain, "a finite number")
    cell = pl.col(role).str.replace("\u2212", "-", literal=True)
    cell = cell.str.replace_all(r"[\u00a0\u202f']", "")  # Marks that only ever group thousands.
    grouping = "," if decimal == "." else "."
    if column.str.contains(grouping, literal=True).any():
        cell = (
            pl.when(cell.str.contains(_GROUPED[decimal]))
            .then(cell.str.replace_all(grouping, "", literal=True))
            .when(~cell.str.contains(grouping, literal=True))
            .then(cell)
        )
    parsed = cell.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return _finite(cells, role, cells.values.select(parsed).to_series(), "a finite number")


def frame_numbers(cells: Cells, decimal: str) -> Int[np.ndarray, " rows"]:
    frames = numbers(cells, "frame", decimal)
    # Above 2**53, float64 merges neighbouring whole numbers.
    if np.any(bad := (frames != np.rint(frames)) | (np.abs(frames) >= 2**53)):
        raise _bad_cell(
            cells, "frame", bad.argmax(), "not a frame number; if it is a time, use --time_column"
        )
    return frames.astype(np.int64)


def seconds(cells: Cells, decimal: str, unit: str | None) -> Float[np.ndarray, " rows"]:
    """Reads numbers in `unit` or the header's, ISO 8601 timestamps, or `hours:minutes:seconds`."""
    column = cells.values["time"]
    if column.dtype == pl.String:
        first = column.drop_nulls().head(1)
        if first.str.contains(_CLOCK).any():
            clock = column.str.replace(",", ".").str.extract_groups(_CLOCK).struct.unnest()
            hours, minutes, rest = clock.cast(pl.Float64)
            of_day = _finite(cells, "time", 3600 * hours + 60 * minutes + rest, "a time of day")
            return _through_midnight(of_day)
        if first.str.contains(_ISO_DATE).any():
            column = _timestamps(column)
        elif first.str.contains(_OTHER_DATE).any():
            complaint = "a date in an unknown order; write it as 2024-03-01 10:00:00"
            raise _bad_cell(cells, "time", column.is_not_null().arg_true()[0], complaint)
    if column.dtype.is_temporal():
        _check_calendar(cells, column)
        return _finite(cells, "time", _microseconds(column) / 1e6, "a timestamp")
    header, unit = cells.columns["time"].header, unit or cells.columns["time"].unit
    if unit not in SECONDS_PER_UNIT:
        raise InputError(f"the unit of {header!r} is unknown; pass --time_unit with {TIME_UNITS}")
    times = numbers(cells, "time", decimal)
    if not unit and (likely := _likelier_unit(times)):
        complaint = f"which may not be seconds; pass --time_unit={likely}, or the unit that it has"
        raise _bad_cell(cells, "time", 0, complaint)
    return times * SECONDS_PER_UNIT[unit]


def is_date(cells: Cells) -> bool:
    """Whether the times are calendar dates, which cannot count down."""
    column = cells.values["time"]
    if column.dtype == pl.String:
        return column.head(1).str.contains(_ISO_DATE).any()
    return column.dtype in (pl.Date, pl.Datetime)


def _through_midnight(times: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """Times of day with over half a day empty between them run on past midnight."""
    ordered = np.unique(times)
    pauses = np.diff(ordered, append=ordered[-1])
    if ordered[-1] >= _DAY or pauses.max() <= _DAY / 2:
        return times
    return np.where(times <= ordered[pauses.argmax()], times + _DAY, times)


def _likelier_unit(times: Float[np.ndarray, " rows"]) -> str:
    """The unit that numbers too large, or too finely spaced, for seconds probably have."""
    if (first := times.min()) >= _TOO_LATE_FOR_SECONDS:
        return "ms" if first < 1e14 else "us" if first < 1e17 else "ns"
    if _SERIAL_DATES[0] <= first < times.max() <= _SERIAL_DATES[1]:
        step = np.median(np.diff(np.unique(times)))
        is_calendar_step = np.isclose(step * _DAY / 60, _CALENDAR_MINUTES, rtol=5e-3).any()
        if step < 0.9 * _FASTEST_PLAUSIBLE_STEP or (
            is_calendar_step and int(first) in _RECENT_DATES
        ):
            return "d"
    return ""


def labels(cells: Cells, role: str) -> Labels:
    """Keeps whole numbers as they are, and numbers other labels in sorted order."""
    column = cells.values[role]
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if role == "owner":
        known = column.is_not_null()
        owners = np.full(len(column), UNKNOWN_OWNER)
        owners[known.to_numpy()], names = _numbered(column.filter(known), ignore_case=True)
        return owners, names
    if column.has_nulls():
        raise InputError(
            f"{cells.place(column.is_null().arg_true()[0])}: {cells.columns[role].header} is"
            f" missing; fill it in, or ignore the column with --{role}_column="
        )
    return _numbered(column, ignore_case=False)


def _numbered(column: pl.Series, *, ignore_case: bool) -> Labels:
    text = column.cast(pl.String)
    whole = text.cast(pl.Int64, strict=False)
    if whole.has_nulls():
        whole = text.str.replace(r"[.,]0$", "").cast(pl.Int64, strict=False)
    if not whole.has_nulls():
        return whole.to_numpy(), ()
    if ignore_case:
        first_spelling = pl.first().min().over(pl.first().str.to_lowercase())
        text = text.to_frame().select(first_spelling).to_series()
    return _codes(text)


def type_codes(cells: Cells) -> Labels:
    """Each row's index into the sorted lower-case type names, and those names."""
    return _codes(cells.values["type"].cast(pl.String).str.to_lowercase().fill_null("unknown"))


def _codes(text: pl.Series) -> Labels:
    text = text.str.normalize("NFKC")  # An accented letter has two encodings.
    names = text.unique().sort()
    return text.cast(pl.Enum(names)).to_physical().cast(pl.Int64).to_numpy(), tuple(names)


def _timestamps(text: pl.Series) -> pl.Series:
    try:
        return text.str.to_datetime(time_unit="us", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError:  # No format fits even the first cell.
        return text.clear(len(text)).cast(pl.Datetime)


def _check_calendar(cells: Cells, column: pl.Series) -> None:
    """Polars panics on a time outside the calendar, even when it is only printed."""
    unit = "d" if column.dtype == pl.Date else getattr(column.dtype, "time_unit", "ns")
    times = column.to_physical().cast(pl.Float64) * SECONDS_PER_UNIT[unit]
    if (outside := ~times.is_between(*_YEARS_1_TO_9999)).any():
        place, header = cells.place(outside.arg_true()[0]), cells.columns["time"].header
        raise InputError(f"{place}: {header} is outside the years 1 to 9999")


def _microseconds(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Duration, pl.Time):
        return column.cast(pl.Duration("us")).dt.total_microseconds()
    return column.dt.epoch("us")


def _finite(cells: Cells, role: str, parsed: pl.Series, wanted: str) -> Float[np.ndarray, " rows"]:
    values = parsed.to_numpy()
    if not (finite := np.isfinite(values)).all():
        raise _bad_cell(cells, role, finite.argmin(), f"not {wanted}")
    if role == "time":  # Ratios of time steps must not overflow.
        sizes = np.abs(values)
        if np.any(extreme := (sizes > 1e100) | ((sizes > 0) & (sizes < 1e-100))):
            raise _bad_cell(cells, role, extreme.argmax(), "too large or too small for a time")
    return values + 0.0  # Turns -0.0 into 0.0, which sorts the same but hashes differently.


def _bad_cell(cells: Cells, role: str, row: int | np.integer, complaint: str) -> InputError:
    value = cells.values[role][int(row)]
    problem = "is missing" if value is None else f"is {str(value)[:40]!r}, {complaint}"
    return InputError(f"{cells.place(row)}: {cells.columns[role].header} {problem}")
