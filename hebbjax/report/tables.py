"""Writing a table in which users' text stays text."""

from pathlib import Path

import polars as pl

from hebbjax.files import FORMULA_STARTS

TABLE_SUFFIXES = (".csv", ".parquet")

_FORMULA = f"^[{''.join(map(pl.escape_regex, FORMULA_STARTS))}]"


def write_table(table: pl.DataFrame, path: Path) -> None:
    """In a CSV file, text that a spreadsheet would run gets an apostrophe before it."""
    if path.suffix.lower() == ".parquet":
        table.write_parquet(path)
    else:
        table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$0")).write_csv(path)
