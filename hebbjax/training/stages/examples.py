"""The forecaster's examples: single points, as a stream over a recording describes them."""

import dataclasses
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import numpy as np
import tqdm
from jaxtyping import Array, Bool, Float
from ml_collections import ConfigDict

from hebbjax.data import Recording
from hebbjax.data.stored import Stored
from hebbjax.data.tracking.linking import measure_stride
from hebbjax.data.windows import bucket, spread
from hebbjax.errors import InputError
from hebbjax.models.forecaster.motion import Motion
from hebbjax.models.forecaster.network import Blender
from hebbjax.models.forecaster.stream import Stream

_MOST_VIEWS = 256
_WATCHED_PER_EXAMPLE, _DESCRIBED_PER_EXAMPLE = 8, 2
_LONGEST_VIEW = 1_500
# Mixed data is also thinned, up to this many seconds between frames.
_WIDEST_SPACING = 1.2
# A view's traits are the fractions of its number times these, so that all mixtures occur evenly.
_IRRATIONALS = np.sqrt([2, 3, 5, 7])
_RELABELLED_SHARE = 0.15
_THREADS = 2
_FARTHEST = 1e4


class Examples(NamedTuple):
    """One row for each point.

    Attributes:
        is_reversed: Whether its recording was played backward.
        paths: Its true mean step until each lag, in its own axes, or NaN where that is unknown.
    """

    motion: Motion
    is_reversed: Bool[Array, " rows"]
    paths: Float[Array, "rows lags dim"]


def make_examples(
    recordings: Sequence[Stored],
    blender: Blender,
    config: ConfigDict,
    most: int,
    *,
    varied: bool = True,
) -> Examples:
    """Watches each recording in several views, and keeps up to `most` of the points in all.

    Views are as users bring data: with and without labels, and long or only a window. With
    `varied`, there are more, and some are played backward or with noise.
    """
    usable = [recording for recording in recordings if recording.counts.any()]
    views = config.forecaster.views if varied else 2
    chosen = spread(np.arange(len(usable)), _MOST_VIEWS // 2)
    views = min(views, _MOST_VIEWS // len(chosen))
    share = -(-most // (views * len(chosen)))

    def watch(number: int) -> list[Examples]:
        rng = np.random.default_rng([config.data.split_seed, number])
        recording, backward = usable[chosen[number // views]].load(), varied and number % 2 == 1
        episodes = _view(recording, number, backward, varied, config, share, rng)
        chance = _DESCRIBED_PER_EXAMPLE * share / max(1, sum(len(e.points) for e in episodes))
        parts = [
            _watch(
                e,
                blender,
                backward,
                chance,
                recording.counts.max(),
                rng,
                config.forecaster.stop_at_exits,
            )
            for e in episodes
        ]
        if not (found := [part for part in parts if part]):
            return []
        rows = jax.tree.map(lambda *x: np.concatenate(x), *found)
        kept = rng.permutation(len(rows.paths))[:share]
        return [jax.tree.map(lambda x: x[kept], rows)]

    with ThreadPoolExecutor(_THREADS) as threads:
        watched = threads.map(watch, range(total := views * len(chosen)), buffersize=_THREADS)
        parts = [*itertools.chain(*tqdm.tqdm(watched, "examples", total, False, disable=None))]
    if not parts:
        raise InputError("no point can be followed from one frame to the next, so none is forecast")
    return jax.tree.map(lambda *x: jax.device_put(np.concatenate(x)), *parts)


def _view(
    recording: Recording,
    number: int,
    backward: bool,
    varied: bool,
    config: ConfigDict,
    examples: int,
    rng: np.random.Generator,
) -> list[Recording]:
    """One way of seeing a recording, as episodes that each start with an empty memory."""
    settings, window = config.forecaster, config.data.observe + config.data.horizon
    hiding, cutting, shaking, thinning = (0.1 + number * _IRRATIONALS) % 1
    if config.data.mixed and recording.spacing:
        widest = max(1, min(_WIDEST_SPACING / recording.spacing, len(recording) / (2 * window)))
        recording = recording.resample(round(widest ** np.sqrt(thinning)) * recording.spacing)
    affordable = _WATCHED_PER_EXAMPLE * examples // max(1, int(recording.counts.mean()))
    length = min(len(recording), int(np.clip(affordable, 2 * window, _LONGEST_VIEW)))
    start = rng.integers(len(recording) - length + 1)
    recording = recording.select(slice(start, start + length))
    if hiding < settings.unlabelled_share:
        recording = recording.unlabelled()
    elif varied and hiding > 1 - _RELABELLED_SHARE:
        # Or having owners would be what tells the network that a scene is a game.
        is_given = config.data.mixed and recording.owners is None
        owners = np.zeros(len(recording.points), int) if is_given else None
        recording = dataclasses.replace(recording, owners=owners, types=None)
    if backward:
        recording = recording.reversed()
    if varied and settings.noise and shaking > 0.5:
        deviation = settings.noise * (2 * shaking - 1) * (measure_stride([recording]) or 0)
        noise = rng.normal(0, deviation, recording.points.shape)
        recording = dataclasses.replace(recording, points=recording.points + noise)
    if cutting < 1 - settings.short_share:
        return [recording]
    starts = spread(np.arange(0, length, window), max(1, length // (2 * window)))
    return [recording.select(slice(first, first + window)) for first in starts]


def _watch(
    episode: Recording,
    blender: Blender,
    backward: bool,
    chance: float,
    capacity: int,
    rng: np.random.Generator,
    stop_at_exits: bool,
) -> Examples | None:
    """Describes each frame with the given chance. A point's future is where its track leads."""
    live, lags, gone = Stream(blender, None, capacity=bucket(capacity)), blender.settings.lags, -1
    successors = np.full(len(episode.points) + 1, gone)
    motions, rows, phase = [], [], rng.random()
    for frame in live.watch(episode):
        links, first = live.links(), episode.offsets[frame]
        linked = np.flatnonzero(links >= 0)
        successors[episode.offsets[frame - 1] + links[linked]] = first + linked
        if int(phase + chance * (frame + 1)) > int(phase + chance * frame):
            motion, order = live.describe()
            motions.append(motion)
            rows.append(first + order)
    if not motions:
        return None
    if stop_at_exits:  # Or a forecast would put points where none has ever been.
        has_next = np.repeat(np.diff(episode.ticks, append=-1) == 1, episode.counts)
        if episode.ids is not None:  # One that will be back has only been missed.
            last_rows = len(episode.ids) - 1 - np.unique(episode.ids[::-1], return_index=True)[1]
            has_next &= np.isin(np.arange(len(has_next)), last_rows)
        leaving = np.flatnonzero(has_next & (successors[:-1] == gone))
        successors[leaving] = leaving
    motion, chain = Motion(*map(np.concatenate, zip(*motions, strict=True))), [np.concatenate(rows)]
    while len(chain) <= lags[-1]:
        chain.append(successors[chain[-1]])
    points = np.vstack([episode.points, np.full((1, episode.dim), np.nan)])
    moves = points[np.stack(chain, axis=1)[:, lags]] - points[chain[0], None]
    squared_units = np.sum(motion.axes[:, 0].astype(float) ** 2, axis=1)
    kept = np.flatnonzero((chain[1] != gone) & (squared_units > 0))
    paths = moves[kept] @ motion.axes[kept].mT / squared_units[kept, None, None] / lags[:, None]
    # Half precision halves the memory. Only far neighbours reach its limit, and those are squashed.
    fields = (x[kept].clip(-_FARTHEST, _FARTHEST).astype(np.float16) for x in motion)
    examples = Examples(Motion(*fields), np.full(len(kept), backward), paths.astype(np.float32))
    return examples if len(kept) else None
