"""The trails forecaster's examples: moments of the recordings, described once on the host."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
import tqdm
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from hebbjax.data import Recording
from hebbjax.data.recording import offsets_of
from hebbjax.data.space import Space
from hebbjax.data.stored import Stored
from hebbjax.data.tracking.linking import link
from hebbjax.data.tracking.tracks import future_positions
from hebbjax.data.windows import history_at, spread_frames, window_starts
from hebbjax.errors import InputError
from hebbjax.models.trails.model import CODE_LAG
from hebbjax.models.trails.motion import Motion, describe_motion, recent
from hebbjax.training.stages.batches import FrameTable

_MOST_EXAMPLES = 6_000
_MOST_VIEWS_OF_A_MOMENT = 4
# How often an example keeps its labels, and has a very short or only an `observe`-long history.
_LABELLED = 0.4
_SHORT, _MEDIUM = 0.05, 0.45


class Examples(NamedTuple):
    """Examples end to end, one row a point.

    Attributes:
        frames: Each example's last frame and the one `CODE_LAG` before, as `FrameTable` has them.
        first_rows: Where each example's rows begin.
        moves: Each point's true displacements in strides, or NaN where they are unknown.
    """

    frames: Int[Array, "examples 2"]
    first_rows: Int[Array, " examples"]
    motion: Motion
    moves: Float[Array, "rows horizon dim"]


def make_examples(
    recordings: Sequence[Stored], space: Space, config: ConfigDict, most_points: int
) -> tuple[FrameTable, Examples]:
    """Describes evenly spread moments as users will bring them: with or without labels, and with
    more or less history. The table holds only the frames that the examples read."""
    horizon, rng = config.data.horizon, np.random.default_rng(config.seed)
    moments = _choose_moments(recordings, horizon, most_points)
    kind = rng.random(len(moments))
    choices = [rng.integers(1, CODE_LAG + 2, len(moments)), config.data.observe]
    lengths = np.select([kind < _SHORT, kind < _SHORT + _MEDIUM], choices, config.forecaster.memory)
    labelled = rng.random(len(moments)) < _LABELLED
    frames, motions, moves = [], [], []
    excerpts: list[Recording] = []
    with tqdm.tqdm(desc="examples", total=len(moments), disable=None, leave=False) as progress:
        for index in np.unique(moments[:, 0]):
            recording, own = recordings[index].load(), np.flatnonzero(moments[:, 0] == index)
            read = np.unique((moments[own, 1:] + np.arange(-CODE_LAG, horizon + 1)).clip(0))
            first = sum(map(len, excerpts))
            excerpts.append(recording.unlabelled().select(read))
            views = zip(moments[own, 1], lengths[own], labelled[own].tolist(), strict=True)
            for frame, history, has_ids in _histories(recording, list(views), space.stride):
                place = first + np.searchsorted(read, frame)
                frames.append(place - np.minimum([0, CODE_LAG], len(history) - 1))
                motions.append(describe_motion(history, space, horizon, ids_are_true=has_ids))
                future = future_positions(recording, frame, horizon) if has_ids else np.nan
                start = np.broadcast_to(
                    history.frames(-1)[0][:, None], motions[-1].trails[:, 0].shape
                )
                moves.append(((future - start) / space.stride).astype(np.float32))
                progress.update()
    first_rows = offsets_of(np.array([len(rows) for rows in moves]))[:-1]
    motion = Motion(*map(np.concatenate, zip(*motions, strict=True)))
    del motions  # So that the pieces are gone before the device takes its copy.
    arrays = jax.device_put((np.array(frames), first_rows, motion, np.concatenate(moves)))
    return FrameTable.of(excerpts, space), Examples(*arrays)


def _choose_moments(
    recordings: Sequence[Stored], horizon: int, most_points: int
) -> Int[np.ndarray, "moments 2"]:
    """A recording and a frame for each example. Small data gives each moment several times."""

    def starts(recording: Stored) -> np.ndarray:
        frames = window_starts(recording, 1 + horizon)
        return frames[recording.counts[frames] > 0].repeat(_MOST_VIEWS_OF_A_MOMENT)

    views, points = np.sum([(len(f := starts(r)), r.counts[f].sum()) for r in recordings], axis=0)
    if not views:
        raise InputError(f"too few frames: no frame that holds points has {horizon} more after it")
    most = int(np.clip(most_points / (points / views), 1, _MOST_EXAMPLES))
    return spread_frames(recordings, starts, most)


def _histories(
    recording: Recording, views: Sequence[tuple[int, int, bool]], stride: float
) -> Iterator[tuple[int, Recording, bool]]:
    """Each view's frame, history, and whether its ids are true. No frame is linked twice."""
    needed = np.zeros(len(recording), bool)
    for frame, length, labelled in views:
        history = recent(history_at(recording, frame, length))
        if labelled and recording.ids is not None:
            yield frame, history, True
        else:
            needed[frame + 1 - len(history) : frame + 1] = True
    if not needed.any():
        return
    linked, place = link(recording.select(needed), stride), np.cumsum(needed) - 1
    for frame, length, labelled in views:
        if not labelled or recording.ids is None:
            history = recent(history_at(linked, int(place[frame]), length))
            yield (
                frame,
                history if labelled else dataclasses.replace(history, owners=None, types=None),
                False,
            )
