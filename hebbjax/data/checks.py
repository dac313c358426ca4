"""The limits on a recording, and the checks that its arrays must pass."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from hebbjax.errors import InputError

# Far above real use: the paper's game has 11,000 frames of at most 400 points.
MAX_POINTS_PER_FRAME = 50_000
MAX_FRAMES = 10_000_000
MAX_ROWS = 200_000_000
MAX_DIM = 1_000
MAX_COORDINATES = 3 * MAX_ROWS
MAX_TEXT_BYTES = 4_000_000_000  # A text file is one string, and polars counts its bytes in 32 bits.
MAX_CELL_BYTES = 1_000


@contextlib.contextmanager
def blaming(source: object) -> Iterator[None]:
    """Starts the message of any `InputError` in the block with the file or name at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


def as_floats(values: ArrayLike, what: str) -> Float[np.ndarray, "..."]:
    if np.ma.is_masked(values):
        raise InputError(f"{what} has masked values; leave those rows out")
    try:
        return np.asarray(values, dtype=np.float64)
    except (OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{what} must be a rectangular array of numbers: {error}") from error


def as_integers(values: ArrayLike, what: str) -> Int[np.ndarray, " values"]:
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            integers = array.astype(np.int64, copy=False)
        if np.array_equal(integers, array):
            return integers
    raise InputError(f"{what} must be a flat list of whole numbers")


def check_spacing(spacing: float) -> None:
    if not (math.isfinite(spacing) and spacing > 0):
        raise InputError(f"spacing must be a positive number of seconds, not {spacing}")


def check_count(count: int, what: str, limit: int) -> None:
    if count > limit:
        raise InputError(f"there are {count:,} {what}; the limit is {limit:,}")


def check_limits(counts: Int[np.ndarray, " frames"], dim: int = 1) -> None:
    check_count(len(counts), "frames", MAX_FRAMES)
    if counts.max(initial=0) > MAX_POINTS_PER_FRAME:
        raise InputError(
            f"frame {counts.argmax()} has {counts.max():,} points;"
            f" the limit is {MAX_POINTS_PER_FRAME:,}"
        )
    check_count(counts.sum(), "points in all", MAX_ROWS)
    check_count(dim, "dimensions", MAX_DIM)
    check_count(counts.sum() * dim, "coordinates in all", MAX_COORDINATES)


def first_repeat(
    frames: Int[np.ndarray, " rows"], ids: Int[np.ndarray, " rows"]
) -> tuple[int, int] | None:
    """The first row that repeats an earlier row's frame and id, as (earlier row, that row)."""
    frame_steps = np.diff(frames)
    if np.all((frame_steps > 0) | ((frame_steps == 0) & (ids[1:] > ids[:-1]))):
        return None  # Already in order, as the readers leave it, so there is no need to sort.
    order = np.lexsort((ids, frames))
    repeats = np.flatnonzero((np.diff(frames[order]) == 0) & (np.diff(ids[order]) == 0))
    if len(repeats) == 0:
        return None
    first = repeats[order[repeats + 1].argmin()]
    return int(order[first]), int(order[first + 1])
