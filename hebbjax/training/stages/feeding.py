"""Bringing recordings to the device: all at once if they fit, or else one shard an epoch."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax.data.recording import offsets_of
from hebbjax.data.space import Space
from hebbjax.data.stored import Stored, deal_shards
from hebbjax.data.windows import spread, window_starts
from hebbjax.errors import InputError
from hebbjax.training.stages.batches import (
    UNPADDED,
    FrameTable,
    Sampler,
    StageData,
    TableShape,
    band_capacities,
)

_VALIDATION_FRAMES, _USUAL_POINTS = 256, 500
_MOST_THINNING = 8


class Feed(NamedTuple):
    """A `Stage`'s `data` and `stream`."""

    data: PyTree
    stream: Callable[[int], PyTree] | None = None


@dataclasses.dataclass(frozen=True)
class Feeder:
    """The frames that a stage learns from and is validated on.

    Attributes:
        prepare: Is applied to each table as it is loaded.
    """

    train: Sequence[Stored]
    validation: Sequence[Stored]
    space: Space
    prepare: Callable[[FrameTable], FrameTable] = lambda table: table

    def feed(
        self,
        settings: ConfigDict,
        key: PRNGKeyArray,
        *,
        length: int = 1,
        most_checked: int = _VALIDATION_FRAMES,
        given: PyTree = None,
    ) -> Feed:
        """For a stage whose items are the runs of `length` frames that hold any point."""
        shards, (held_out, *_) = _shards(self.train, length), _shards(self.validation, length)
        batch_size = settings.batch_size
        if len(shards) > 1 and length == 1:
            shards = _thinned(shards, settings.epoch_steps * batch_size)
        validation = self._table(held_out, UNPADDED)
        items, sizes = _items(held_out, length)
        # A loss compares all pairs of points, so fewer large sets keep validation's cost linear.
        most_checked = max(1, min(most_checked, most_checked * _USUAL_POINTS // sizes.max()))
        checked = jax.device_put(spread(items, most_checked))
        # Every shard gets the shapes of the largest, so that one compiled epoch serves them all.
        shape = TableShape(*np.max([_shape(shard) for shard in shards], axis=0).tolist())
        bands = [band_capacities(_items(shard, length)[1], batch_size) for shard in shards]
        capacities = tuple(np.max(bands, axis=0).tolist())

        def load(epoch: int) -> StageData:
            shard = shards[epoch % len(shards)]
            sampler = Sampler.of(*_items(shard, length), batch_size)
            by_size = jax.device_put(np.resize(sampler.by_size, shape.frames))
            sampler = sampler.replace(by_size=by_size, capacities=capacities)
            return StageData(self._table(shard, shape), sampler, validation, checked, key, given)

        return Feed(load(0), load if len(shards) > 1 else None)

    def _table(self, shard: Sequence[Stored], shape: TableShape) -> FrameTable:
        return self.prepare(FrameTable.of((stored.load() for stored in shard), self.space, shape))


def _shards(recordings: Sequence[Stored], length: int) -> list[Sequence[Stored]]:
    usable = [recording for recording in recordings if len(_items([recording], length)[0])]
    if not usable:
        raise InputError(f"a part of the split has no {length} frames in a row that hold any point")
    return deal_shards(usable)


def _thinned(shards: Sequence[Sequence[Stored]], frames: int) -> list[Sequence[Stored]]:
    """Splits each shard into every n-th frame, so that an epoch encodes no more than it draws."""
    stride = min(_MOST_THINNING, -(-max(_shape(shard).frames for shard in shards) // frames))
    parts = [
        [r.select(slice(first, None, stride)) for r in shard if r.counts[first::stride].any()]
        for first in range(stride)
        for shard in shards
    ]
    return [part for part in parts if part]


def _shape(shard: Sequence[Stored]) -> TableShape:
    counts = np.concatenate([recording.counts for recording in shard])
    return TableShape(counts.sum(), len(counts), counts.max())


def _items(
    shard: Sequence[Stored], length: int
) -> tuple[Int[np.ndarray, " items"], Int[np.ndarray, " items"]]:
    """Each item's first frame, as the shard's table numbers them, and the size of its largest."""
    firsts = offsets_of(np.array([len(recording) for recording in shard]))
    starts = np.concatenate([firsts[i] + window_starts(r, length) for i, r in enumerate(shard)])
    counts = np.concatenate([*(recording.counts for recording in shard), np.zeros(length, int)])
    sizes = np.lib.stride_tricks.sliding_window_view(counts, length).max(axis=1)[starts]
    return starts[sizes > 0], sizes[sizes > 0]
