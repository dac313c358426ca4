"""Joining per-frame lists end to end, as a recording stores them."""

import operator
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int, Shaped
from numpy.typing import ArrayLike

from hebbjax.data import checks
from hebbjax.errors import InputError


def join_points(
    frames: Iterable[ArrayLike],
) -> tuple[Float[np.ndarray, "rows dim"], Int[np.ndarray, " frames"]]:
    """Returns all positions, and how many each frame holds."""
    # Before anything is copied: views and repeated arrays cost the caller no memory.
    checks.check_count(operator.length_hint(frames), "frames", checks.MAX_FRAMES)
    frames = list(frames)
    counts = np.fromiter(map(operator.length_hint, frames), np.int64)
    checks.check_limits(counts)
    arrays = [checks.as_floats(frame, f"frame {index}") for index, frame in enumerate(frames)]
    # A bare `[]` says nothing about the dimension, and the plane is the usual case.
    dim = next((array.shape[1] for array in arrays if array.ndim == 2 and array.size), None)
    dim = dim or next((array.shape[1] for array in arrays if array.ndim == 2), None) or 2
    for index, array in enumerate(arrays):
        if array.shape[:1] != (0,) and array.shape[1:] != (dim,):
            wanted = dim if array.ndim == 2 else "dim"
            raise InputError(f"frame {index} has shape {array.shape}, not (points, {wanted})")
    checks.check_limits(counts, dim)
    points = np.concatenate([np.empty((0, dim)), *(array for array in arrays if len(array))])
    return points, np.array([len(array) for array in arrays], dtype=np.int64)


def join_labels(
    labels: Sequence[ArrayLike], counts: Int[np.ndarray, " frames"], what: str
) -> Int[np.ndarray, " rows"]:
    """Keeps whole numbers as they are, and numbers strings in sorted order."""
    joined = _join(labels, counts, what)
    return np.unique(joined, return_inverse=True)[1] if joined.dtype.kind == "U" else joined


def join_types(
    labels: Sequence[ArrayLike], counts: Int[np.ndarray, " frames"]
) -> tuple[Int[np.ndarray, " rows"], tuple[str, ...]]:
    """Returns each row's index into the sorted lower-case names, and those names."""
    spellings, rows = np.unique(_join(labels, counts, "types"), return_inverse=True)
    return sort_names(rows, spellings.astype(str).tolist())


def sort_names(
    codes: Int[np.ndarray, " rows"], names: Sequence[str] | Mapping[int, str]
) -> tuple[Int[np.ndarray, " rows"], tuple[str, ...]]:
    """Renumbers indices into `names` as indices into the sorted lower-case names that occur."""
    renumbered = np.bincount(codes)
    used = renumbered.nonzero()[0]
    ordered, renumbered[used] = np.unique([names[i].lower() for i in used], return_inverse=True)
    return renumbered[codes], tuple(ordered.tolist())


def _join(
    labels: Sequence[ArrayLike], counts: Int[np.ndarray, " frames"], what: str
) -> Shaped[np.ndarray, " rows"]:
    if len(labels) != len(counts):
        raise InputError(f"there are {len(labels)} lists of {what} for {len(counts)} frames")
    # Through lists, so that a pandas column of Python objects gets a plain dtype.
    arrays = [np.array(np.asarray(frame).tolist()) for frame in labels]
    for index, (array, count) in enumerate(zip(arrays, counts, strict=True)):
        if array.shape != (count,):
            raise InputError(f"frame {index} has {count} points but {what} of shape {array.shape}")
    # An empty list is float64, which would turn large ids into floats.
    joined = np.concatenate([array for array in arrays if len(array)] or [np.empty(0, np.int64)])
    return joined if joined.dtype.kind == "U" else checks.as_integers(joined, what)
