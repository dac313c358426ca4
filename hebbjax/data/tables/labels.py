"""Labels for whole frames, from a table with one row a frame."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from hebbjax.data import checks
from hebbjax.data.stored import Stored
from hebbjax.errors import InputError

type Labels = dict[str, np.ma.MaskedArray]
"""For each label, its value in every frame of the recordings, masked where it is blank."""

_ORDERING = ("frame", "seconds")
# Keys, the codes that `encode` writes, and an index without a name.
_NO_LABEL = re.compile(r"recording|frame|seconds|(code_|column_|unnamed: )\d+|")
_BLANKS = ["", "na", "n/a", "#n/a", "null", "nan"]
_MOST_BYTES = 10**9


def read_labels(path: Path, recordings: Sequence[Stored]) -> Labels:
    """Rows are matched to frames by `recording`, and then in order of `frame` or of `seconds`.

    Every frame needs a row, so a table that counts its frames in another way cannot slip by one.
    """
    with checks.blaming(path):
        try:
            table = _read(path)
        except (pl.exceptions.PolarsError, UnicodeError, csv.Error) as error:
            raise InputError(f"this is no UTF-8 table: {str(error).partition('\n')[0]}") from error
        table = pl.concat(_in_order(table, recordings))
        columns = [
            c
            for c in table
            if not _NO_LABEL.fullmatch(c.name) and c.count() and not c.dtype.is_nested()
        ]
        if not columns:
            raise InputError("there is no column of labels")
    return {column.name: _masked(column) for column in columns}


def _read(path: Path) -> pl.DataFrame:
    checks.check_count(path.stat().st_size, "bytes", _MOST_BYTES)
    if path.suffix.lower() == ".parquet":
        table = pl.read_parquet(path)
    else:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip(" \t,;")]
        lines = [line.removeprefix("# ") for line in lines if not line.startswith("sep=")] or [""]
        separator = max(",;\t|", key=lines[min(1, len(lines) - 1)].count)
        # A title above the header has only one cell.
        rows = csv.reader(lines, delimiter=separator)
        header = next((n for n, row in enumerate(rows) if any(row[1:])), 0)
        text = io.StringIO("\n".join(lines[header:]))
        table = pl.read_csv(text, separator=separator, infer_schema=False)
        table = pl.DataFrame([_typed(column, separator) for column in table])
    return table.rename(lambda name: name.strip().lower())


def _typed(column: pl.Series, separator: str) -> pl.Series:
    """One stray cell must not turn a column of amounts into classes."""
    text = column.str.strip_chars()
    if column.name.strip().lower() == "recording":
        return text
    text = text.str.normalize("NFKC").str.to_lowercase().replace(_BLANKS, None)
    digits = text if separator == "," else text.str.replace(",", ".", literal=True)
    whole, amounts = (digits.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64))
    if amounts.count() == text.count():
        return whole if whole.count() == text.count() else amounts
    if 2 * amounts.count() > text.count():
        stray = text.filter(amounts.is_null()).drop_nulls()[0]
        raise InputError(f"{column.name} holds numbers, but also {stray!r}")
    return text


def _in_order(table: pl.DataFrame, recordings: Sequence[Stored]) -> list[pl.DataFrame]:
    names = [recording.name for recording in recordings]
    if "recording" not in table.columns and len(names) > 1:
        raise InputError("with several recordings, labels need a `recording` column")
    if len(set(names)) < len(names):
        raise InputError("two recordings have one name, so their labels cannot be told apart")
    parts = []
    for recording in recordings:
        own = (
            table.filter(pl.col("recording").cast(pl.String) == recording.name)
            if "recording" in table.columns
            else table
        )
        if own.height != len(recording):
            raise InputError(
                f"{recording.name} has {len(recording):,} frames but {own.height:,} rows of labels;"
                f" give each a row, with {recording.name!r} as any `recording`. To leave a label"
                " blank, add a `frame` column, since empty rows are skipped"
            )
        if key := next((name for name in _ORDERING if name in own.columns), None):
            if not own[key].dtype.is_numeric() or own[key].drop_nulls().n_unique() < own.height:
                raise InputError(f"{key} must be a different number in each row of a recording")
            own = own.sort(key)
        parts.append(own)
    return parts


def _masked(column: pl.Series) -> np.ma.MaskedArray:
    if column.dtype.is_float():
        return np.ma.masked_invalid(column.to_numpy())
    known = column if column.dtype.is_integer() else column.cast(pl.String)
    return np.ma.array(known.fill_null(strategy="min").to_list(), mask=known.is_null().to_numpy())
