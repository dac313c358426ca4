"""Refusing a Parquet file that would unpack to too much, before it is loaded.

A reader allocates what each page's own header states, whatever the footer says, and neither polars
nor pyarrow shows those headers. They are Thrift structures, whose fields are known by number.
"""

import mmap
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

lazy import pyarrow as pa
lazy from pyarrow import parquet

from hebbjax.data import checks
from hebbjax.errors import InputError

MAX_SPARE_BYTES = 64 * 2**20
"""What the columns may hold beyond their cells, such as categories that no row uses."""

DAMAGED = "the file is damaged or is not Parquet"

_NUMBER_BYTES = 32  # The widest number has 16, and an encoding adds a little.
_BATCH_BYTES = 2**28
_BYTE_ARRAY, _DELTA_BYTE_ARRAY = 6, 7  # The type of text, and an encoding of it.
_MALFORMED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)

type _Fields = dict[int, Any]


class _Page(NamedTuple):
    unpacked_bytes: int
    rows: int
    is_text: bool
    shares_prefixes: bool


def check_unpacked(path: Path, names: Collection[str]) -> None:
    """Checks the columns called `names`, unless they are nested."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            rows, columns = _read_pages(data, names)
        _check_page_sizes(columns, rows)
    except InputError:
        raise
    except _MALFORMED as error:
        raise InputError(DAMAGED) from error
    _check_shared_prefixes(path, columns)


def _check_page_sizes(columns: dict[str, list[_Page]], rows: int) -> None:
    spare_bytes = text_bytes = 0
    for name, pages in columns.items():
        if sum(page.rows for page in pages) > rows:
            raise InputError(DAMAGED)
        size = sum(page.unpacked_bytes for page in pages)
        is_text = any(page.is_text for page in pages)
        cell = _NUMBER_BYTES + checks.MAX_CELL_BYTES * is_text
        spare_bytes += max(0, size - rows * cell)
        if spare_bytes > MAX_SPARE_BYTES:
            raise InputError(
                f"column {name!r} unpacks to {size:,} bytes in {rows:,} rows; the limit is"
                f" {cell:,} a row and {MAX_SPARE_BYTES // 2**20} MiB more"
            )
        text_bytes += size * is_text
    checks.check_count(text_bytes, "bytes of text", checks.MAX_TEXT_BYTES)


def _check_shared_prefixes(path: Path, columns: dict[str, list[_Page]]) -> None:
    """One encoding stores only what each cell adds to the last, so its cells must be measured."""
    text_bytes = 0
    for name, pages in columns.items():
        if not any(page.shares_prefixes for page in pages):
            continue
        longest = max(1, *(page.unpacked_bytes for page in pages))
        for batch in _batches(path, name, max(1, _BATCH_BYTES // longest)):
            if batch.nbytes > batch.num_rows * (checks.MAX_CELL_BYTES + _NUMBER_BYTES):
                raise long_cell_error(name)
            text_bytes += batch.nbytes
            checks.check_count(text_bytes, "or more bytes of text", checks.MAX_TEXT_BYTES)


def long_cell_error(name: str) -> InputError:
    return InputError(
        f"column {name!r} has a cell longer than the limit of {checks.MAX_CELL_BYTES:,} bytes"
    )


def _batches(path: Path, name: str, rows: int) -> Iterator[Any]:
    """Polars would unpack a whole group of rows at once."""
    try:
        with path.open("rb") as source, parquet.ParquetFile(source) as file:
            yield from file.iter_batches(rows, columns=[name])
    except (pa.ArrowException, OSError) as error:
        raise InputError(DAMAGED) from error


def _read_pages(data: mmap.mmap, names: Collection[str]) -> tuple[int, dict[str, list[_Page]]]:
    """The number of rows, and the pages of each named column."""
    data.seek(len(data) - 8 - int.from_bytes(data[-8:-4], "little"))
    footer = _read_fields(data)
    schema, groups = footer[2], footer[4]
    rows = sum(abs(group[3]) for group in groups)
    checks.check_count(rows, "rows", checks.MAX_ROWS)
    columns: dict[str, list[_Page]] = {}
    packed_bytes = 0
    for position, (name, kind) in enumerate(_leaves(schema)):
        if name in names:
            chunks = [group[1][position][3] for group in groups]
            packed_bytes += sum(abs(chunk[7]) for chunk in chunks)
            if packed_bytes > len(data):  # Chunks overlap, and would be walked again and again.
                raise InputError(DAMAGED)
            columns[name] = [page for chunk in chunks for page in _pages(data, chunk, kind)]
    return rows, columns


def _leaves(schema: list[_Fields]) -> Iterator[tuple[str, int]]:
    """The name and type of each stored column. A part of a nested column has no name."""
    nested = 0
    for element in schema[1:]:
        name, children = "" if nested else element[4].decode(), element.get(5, 0)
        nested = max(0, nested - 1) + children
        if 1 in element and not children:
            yield name, element[1]


def _pages(data: mmap.mmap, chunk: _Fields, kind: int) -> Iterator[_Page]:
    start = chunk.get(11) or chunk[9]  # The dictionary comes first, if there is one.
    data.seek(start)
    while data.tell() < start + chunk[7]:
        header = _read_fields(data)
        unpacked_bytes, packed_bytes = abs(header[2]), abs(header[3])
        # A page of rows has one of two forms, and a dictionary has neither.
        old, new = header.get(5, {}), header.get(8, {})
        rows = abs(old.get(1, 0)) + abs(new.get(1, 0))
        shares_prefixes = _DELTA_BYTE_ARRAY in (old.get(2), new.get(4))
        yield _Page(unpacked_bytes, rows, kind == _BYTE_ARRAY, shares_prefixes)
        data.seek(data.tell() + packed_bytes)


def _read_fields(data: mmap.mmap) -> _Fields:
    """A structure in Thrift's compact protocol."""
    fields, number = {}, 0
    while byte := data.read_byte():
        step, kind = divmod(byte, 16)
        number = number + step if step else _read_value(data, 4)
        fields[number] = kind == 1 if kind in (1, 2) else _read_value(data, kind)
    return fields


def _read_value(data: mmap.mmap, kind: int) -> Any:
    match kind:
        case 1 | 2 | 3:  # A truth value in a list, or a byte.
            return data.read_byte()
        case 4 | 5 | 6:  # A whole number, with its sign in the lowest bit.
            number = _read_unsigned(data)
            return (number >> 1) ^ -(number & 1)
        case 7:  # A float, which no size is.
            return data.read(8)
        case 8:
            return data.read(min(_read_unsigned(data), len(data)))
        case 9 | 10:  # A list or a set.
            count, item = divmod(data.read_byte(), 16)
            count = _read_unsigned(data) if count == 15 else count
            if count > len(data) - data.tell():
                raise ValueError("a list is longer than the file")
            return [_read_value(data, item) for _ in range(count)]
        case 12:
            return _read_fields(data)
    raise ValueError(f"Parquet has no Thrift type {kind}")


def _read_unsigned(data: mmap.mmap) -> int:
    number = 0
    for shift in range(0, 64, 7):
        byte = data.read_byte()
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError("a number is too long")
