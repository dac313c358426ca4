"""Recognising one recording in another, whatever its labels, precision, row order or length."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, UInt64

from hebbjax.data.recording import Recording

type Fingerprints = UInt64[np.ndarray, " _frames"]

_EMPTY_FRAME = 0
# Different games on one map open with the same few frames, so one shared frame proves nothing.
_LEAST_SHARED = 0.1


def frame_fingerprints(recording: Recording) -> UInt64[np.ndarray, " frames"]:
    """A hash of each frame's positions as float32. It is a sum, so the rows' order is lost."""
    with np.errstate(over="ignore"):
        bits = (recording.points.astype(np.float32) + 0).view(np.uint32)  # Adding 0 turns -0 to 0.
    hashes = np.ones(len(bits), np.uint64)
    for axis in bits.T:
        hashes = (hashes + axis) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    return np.diff(np.cumulative_sum(hashes, include_initial=True)[recording.offsets])


def overlap(first: Fingerprints, second: Fingerprints) -> bool:
    """Whether a good share of the shorter one's frames are in the other."""
    first, second = (np.setdiff1d(frames, np.uint64([_EMPTY_FRAME])) for frames in (first, second))
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared > _LEAST_SHARED * min(len(first), len(second))


def find_copies(
    recordings: Sequence[Fingerprints],
) -> dict[int, tuple[int, Bool[np.ndarray, " _frames"]]]:
    """For each recording that overlaps a longer or an earlier one: that one, and its own frames."""
    longest_first = sorted(range(len(recordings)), key=lambda index: -len(recordings[index]))
    lengths = [len(recordings[index]) for index in longest_first]
    frames = np.concatenate([recordings[index] for index in longest_first])
    _, firsts, same = np.unique(frames, return_index=True, return_inverse=True)
    sources = np.split(np.repeat(longest_first, lengths)[firsts][same], np.cumsum(lengths)[:-1])
    copies = {}
    for index, source in zip(longest_first, sources, strict=True):
        occupied = recordings[index] != _EMPTY_FRAME
        for other in np.unique(source[occupied & (source != index)]).tolist():
            if overlap(recordings[index], recordings[other]):
                copies[index] = other, source == index
    return copies
