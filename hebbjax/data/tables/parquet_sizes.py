"""Refusing a Parquet file that would unpack to too much, before it is loaded."""

from collections.abc import Collection
from pathlib import Path

lazy import pyarrow as pa
lazy from pyarrow import parquet

from hebbjax.data import checks
from hebbjax.errors import InputError

MAX_SPARE_BYTES = 64 * 2**20
"""What a column may hold beyond its cells, such as categories that no row uses."""

DAMAGED = "the file is damaged or is not Parquet"

_NUMBER_BYTES = 32  # The widest number has 16, and an encoding adds a little.
_BATCH_BYTES = 2**28


def check_unpacked(path: Path, names: Collection[str]) -> None:
    """Checks the columns called `names`."""
    try:
        with path.open("rb") as source, parquet.ParquetFile(source) as file:
            checks.check_count(file.metadata.num_rows, "rows", checks.MAX_ROWS)
            columns = [i for i, column in enumerate(file.schema) if column.path in names]
            text_bytes = sum(_text_bytes(file, column) for column in columns)
    except pa.ArrowNotImplementedError:  # Polars writes 128-bit integers, which only it reads.
        return
    except (pa.ArrowException, OSError) as error:
        raise InputError(DAMAGED) from error
    checks.check_count(text_bytes, "bytes of text", checks.MAX_TEXT_BYTES)


def long_cell_error(name: str) -> InputError:
    return InputError(
        f"column {name!r} has a cell longer than the limit of {checks.MAX_CELL_BYTES:,} bytes"
    )


def _text_bytes(file: parquet.ParquetFile, position: int) -> int:
    """How much text a column holds. Raises `InputError` if it is too large for its rows."""
    column, rows = file.schema.column(position), file.metadata.num_rows
    chunks = [file.metadata.row_group(i).column(position) for i in range(file.num_row_groups)]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    is_text = column.physical_type == "BYTE_ARRAY"
    cell = _NUMBER_BYTES + checks.MAX_CELL_BYTES * is_text
    if size > rows * cell + MAX_SPARE_BYTES:
        raise InputError(
            f"column {column.path!r} unpacks to {size:,} bytes in {rows:,} rows; the limit is"
            f" {cell:,} a row and {MAX_SPARE_BYTES // 2**20} MiB more"
        )
    if not any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks):
        return size * is_text
    # This encoding stores only what each cell adds to the last, so the cells must be measured.
    measured = 0
    for batch in file.iter_batches(max(1, _BATCH_BYTES // size), columns=[column.path]):
        if batch.nbytes > batch.num_rows * cell:
            raise long_cell_error(column.path)
        measured += batch.nbytes
        checks.check_count(measured, "or more bytes of text", checks.MAX_TEXT_BYTES)
    return measured
