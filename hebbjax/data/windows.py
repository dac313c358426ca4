"""Runs of consecutive frames, and padding them to shapes that compile once."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from hebbjax.data.recording import Recording, offsets_of
from hebbjax.data.stored import Stored
from hebbjax.errors import InputError


def window_starts(recording: Recording | Stored, length: int) -> Int[np.ndarray, " windows"]:
    """The first frame of every run of `length` frames that spans no gap."""
    firsts = np.arange(max(0, len(recording) - length + 1))
    return firsts[recording.ticks[firsts + length - 1] - recording.ticks[firsts] == length - 1]


def history_at(recording: Recording, frame: int, most: int) -> Recording:
    """Up to `most` frames that end with `frame` and span no gap."""
    frames = np.arange(max(0, frame + 1 - most), frame + 1)
    return recording.select(
        frames[recording.ticks[frame] - recording.ticks[frames] == frame - frames]
    )


def spread(items: Shaped[np.ndarray, "items ..."], most: int) -> Shaped[np.ndarray, "kept ..."]:
    """At most `most` of the items, evenly spaced."""
    return items[_evenly(len(items), most)]


def spread_frames(
    recordings: Sequence[Stored], frames_of: Callable[[Stored], Int[np.ndarray, " n"]], most: int
) -> Int[np.ndarray, "kept 2"]:
    """`spread` over all recordings' chosen frames, each as its recording's index and its own."""
    firsts = offsets_of(np.array([len(frames_of(recording)) for recording in recordings]))
    kept = _evenly(firsts[-1], most)
    indices = np.searchsorted(firsts, kept, side="right") - 1
    frames = kept - firsts[indices]
    for index in np.unique(indices):
        frames[indices == index] = frames_of(recordings[index])[frames[indices == index]]
    return np.stack([indices, frames], axis=1)


def spread_selections(recordings: Sequence[Stored], most: int) -> Iterator[Recording]:
    """Each recording's part of `most` evenly spread frames that hold points."""
    moments = spread_frames(recordings, lambda recording: np.flatnonzero(recording.counts), most)
    for index in np.unique(moments[:, 0]):
        yield recordings[index].load().select(moments[moments[:, 0] == index, 1])


def forecast_moments(
    recordings: Sequence[Stored], observe: int, horizon: int, most: int
) -> Int[np.ndarray, "windows 2"]:
    """The recording and last observed frame of evenly spread windows with something to forecast."""

    def last_observed(recording: Stored) -> Int[np.ndarray, " n"]:
        frames = window_starts(recording, observe + horizon) + observe - 1
        return frames[(recording.counts[frames] > 0) & (recording.counts[frames + 1] > 0)]

    moments = spread_frames(recordings, last_observed, most)
    if not len(moments):
        raise InputError(
            f"too few frames: evaluation needs {observe + horizon} in a row, with points in them"
        )
    return moments


def visit(
    recordings: Sequence[Stored], moments: Int[np.ndarray, "moments 2"]
) -> Iterator[tuple[Recording, int]]:
    """Each moment's recording and frame. One recording is in memory at a time."""
    for index, own in itertools.groupby(moments.tolist(), key=operator.itemgetter(0)):
        recording = recordings[index].load()
        yield from ((recording, frame) for _, frame in own)


def _evenly(count: int, most: int) -> Int[np.ndarray, " kept"]:
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)


def bucket(size: int, least: int = 64) -> int:
    """`size` rounded up to `least` times a power of two, so that few shapes ever compile."""
    return least << (max(int(size) - 1, 0) // least).bit_length()


def pad_frames(
    frames: Sequence[Float[np.ndarray, "_points dim"]], length: int | None = None
) -> tuple[Float[np.ndarray, "frames points dim"], Bool[np.ndarray, "frames points"]]:
    """Stacks frames as float32 with a mask, `length` points each or else the next bucket."""
    counts = np.array([len(frame) for frame in frames])
    mask = np.arange(length or bucket(int(counts.max()))) < counts[:, None]
    points = np.zeros((*mask.shape, frames[0].shape[1]), np.float32)
    points[mask] = np.concatenate(frames)
    return points, mask
