"""Dividing recordings into training, validation and test frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from hebbjax.data.stored import Stored
from hebbjax.data.windows import window_starts
from hebbjax.errors import InputError

_VALIDATION_SHARE = 0.1
_TEST_SHARE = 0.15
_CHUNK_SHARE = 0.1
_MOST_HELD_OUT = 2 / 3
_GAPS_PER_WINDOW = 5  # Parts cut from one recording are a fifth of a window apart.


class Split(NamedTuple):
    """Three disjoint parts. Each has at least one whole window."""

    train: list[Stored]
    validation: list[Stored]
    test: list[Stored]


def split_separated(
    recordings: Sequence[Stored],
    window: int,
    validation: Sequence[Stored] = (),
    test: Sequence[Stored] = (),
) -> Split:
    """Holds out whole recordings, the last ones, for test and then for validation, unless given.

    Where that would leave too little, the end of the longest is held out in their place, a fifth
    of a window apart.
    """
    train, gap = list(recordings), window // _GAPS_PER_WINDOW
    cuts = 1 if validation or test else 2
    if validation or test:
        for name, part in (("data", train), ("validation", validation), ("test", test)):
            if part and not any(len(window_starts(r, window)) for r in part):
                raise InputError(f"the {name} recordings have no {window} frames in a row")
    if not test:
        train, test = _hold_out(train, _TEST_SHARE, window)
    if not validation:
        train, validation = _hold_out(train, _VALIDATION_SHARE, window)
    if not (test and validation and any(len(window_starts(r, window)) for r in train)):
        raise _too_few_frames(recordings, window + cuts * (window + gap), window)
    return Split(train, list(validation), list(test))


def split_chunks(recordings: Sequence[Stored], window: int, seed: int) -> Split:
    """The paper's protocol: window-long chunks, shuffled and dealt out 80 : 10 : 10."""
    chunks = []
    for index, recording in enumerate(recordings):
        free_from = 0
        for start in window_starts(recording, window).tolist():
            if start >= free_from:
                chunks.append((index, start))
                free_from = start + window
    if len(chunks) < 3:
        raise _too_few_frames(recordings, 3 * window, window)

    def gather(part: Int[np.ndarray, "chunks 2"]) -> list[Stored]:
        return [
            recordings[index].select((part[part[:, 0] == index, 1:] + np.arange(window)).ravel())
            for index in np.unique(part[:, 0])
        ]

    held = max(1, round(_CHUNK_SHARE * len(chunks)))
    shuffled = np.random.default_rng(seed).permutation(chunks)
    train, *held_out = np.split(shuffled, [-2 * held, -held])
    # Each held-out chunk is its own recording: two joined ones would hold many more windows.
    # They are sorted by recording, so that a file on disk is read once for all of its chunks.
    by_recording = (sorted(part, key=lambda row: row[0]) for part in held_out)
    return Split(gather(train), *([gather(row[None])[0] for row in part] for part in by_recording))


def sample_frames(recordings: Sequence[Stored], share: float, seed: int) -> list[Stored]:
    """A random share of the non-empty frames, at least one. A larger share holds the smaller."""
    frames = np.concatenate(
        [np.insert(np.argwhere(r.counts), 0, index, axis=1) for index, r in enumerate(recordings)]
    )
    kept = np.random.default_rng(seed).permutation(frames)[: max(1, round(share * len(frames)))]
    used = np.unique(kept[:, 0]).tolist()
    return [recordings[index].select(kept[kept[:, 0] == index, 1]) for index in used]


def _hold_out(
    recordings: list[Stored], share: float, window: int
) -> tuple[list[Stored], list[Stored]]:
    """Returns what is kept and what is held out; the latter is empty if nothing can be."""
    usable = [recording for recording in recordings if len(window_starts(recording, window))]
    held = usable[-max(1, round(share * len(usable))) :]
    if sum(map(len, held)) <= _MOST_HELD_OUT * sum(map(len, usable)):
        return [recording for recording in recordings if recording not in held], held
    longest = max(usable, key=len)
    cut = min(round((1 - share) * len(longest)), window_starts(longest, window)[-1])
    if cut <= (gap := window // _GAPS_PER_WINDOW):
        return recordings, []
    start, end = longest.select(slice(cut - gap)), longest.select(slice(cut, None))
    return [start if recording is longest else recording for recording in recordings], [end]


def _too_few_frames(recordings: Sequence[Stored], needed: int, window: int) -> InputError:
    frames = sum(map(len, recordings))
    gaps = sum(np.count_nonzero(np.diff(recording.ticks) > 1) for recording in recordings)
    each = f"training, validation and test each need {window} in a row"
    lower = "or lower --config.data.observe and --config.data.horizon"
    if window == 1:
        return InputError(
            f"too few sets: {frames}, where training, validation and test each need some"
        )
    if gaps and frames >= needed:
        return InputError(
            f"the data's {frames} frames are broken by {gaps} gaps, and {each};"
            f" check its times with `hebbjax inspect`, {lower}"
        )
    return InputError(
        f"too few frames: the data has {frames}, and {each}, about {needed} in all;"
        f" bring more, {lower}"
    )
