"""Recognising one recording in another, whatever its labels, rounding, row order or length."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, UInt64
lazy from scipy.ndimage import binary_opening

from hebbjax.data.recording import Recording

type Fingerprints = UInt64[np.ndarray, " _frames"]

_NO_FINGERPRINT = 0
_CELL_BITS = 9
# So few whole numbers coincide by chance, as for one ball on a small screen.
_LEAST_WHOLE_COORDINATES = 8
# Different games on one map open with the same few frames, which prove nothing.
_LEAST_SHARED_FRAMES, _LEAST_SHARE = 35, 0.25
_LEAST_OWN_FRAMES = 10


def frame_fingerprints(recording: Recording) -> UInt64[np.ndarray, " frames"]:
    """A hash of which cells hold each frame's points. It is a sum, so the rows' order is lost.

    A frame is some 500 cells wide, so enough frames keep their hash when positions are rounded.
    """
    points, counts = recording.points, recording.counts
    starts, fingerprints = recording.offsets[:-1][counts > 0], np.zeros(len(counts), np.uint64)
    counts = counts[counts > 0]
    low, high = (extreme.reduceat(points, starts) for extreme in (np.minimum, np.maximum))
    # A lone point has no width, and is told apart as finely as float32 allows.
    widths = np.maximum((high - low).max(axis=1), 1e-3 * np.abs(high).max(axis=1))
    per_cell = np.repeat(np.ldexp(1.0, (_CELL_BITS - np.frexp(widths)[1]).clip(max=1_000)), counts)
    hashes, whole = np.ones(len(points), np.uint64), np.ones(len(points), bool)
    for axis in points.T:
        # The cells' edges are kept off round numbers, where rounded positions gather.
        cells = np.floor(axis * per_cell + np.e).view(np.uint64)
        hashes = (hashes + (cells ^ cells >> 32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
        whole &= axis == np.floor(axis)
    by_chance = np.logical_and.reduceat(whole, starts)
    by_chance &= counts * recording.dim < _LEAST_WHOLE_COORDINATES
    fingerprints[recording.counts > 0] = np.add.reduceat(hashes, starts) * ~by_chance
    return fingerprints


def overlap(first: Fingerprints, second: Fingerprints) -> bool:
    """Whether many frames, or a good share of the shorter one's, are in both."""
    first, second = (np.setdiff1d(x, np.uint64([_NO_FINGERPRINT])) for x in (first, second))
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared > min(_LEAST_SHARED_FRAMES, max(1, _LEAST_SHARE * min(len(first), len(second))))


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
        known = recordings[index] != _NO_FINGERPRINT
        for other in np.unique(source[known & (source != index)]).tolist():
            if overlap(recordings[index], recordings[other]):
                own = (source == index) | ~known
                # Rounding changes some fingerprints, so a frame amid repeated ones is repeated too.
                copies[index] = other, binary_opening(own, np.ones(_LEAST_OWN_FRAMES, bool))
    return copies
