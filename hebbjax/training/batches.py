"""Frames kept on the device, and batches drawn from them there."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from hebbjax.data import Recording
from hebbjax.data.recording import offsets_of
from hebbjax.data.space import Space
from hebbjax.data.splits import Split
from hebbjax.data.windows import spread, window_starts

_VALIDATION_FRAMES = 256
_VALIDATION_WINDOWS = 16


class FrameTable(flax.struct.PyTreeNode):
    """The frames of several recordings, scaled, end to end and without padding.

    `codes` holds one row a frame, once an encoder has been trained.
    """

    points: Float[Array, "rows dim"]
    offsets: Int[Array, " edges"]
    longest: int = flax.struct.field(pytree_node=False)
    codes: Any = None

    @classmethod
    def of(cls, recordings: Sequence[Recording], space: Space) -> Self:
        counts = np.concatenate([recording.counts for recording in recordings])
        scaled = [space.to_model(recording.points).astype(np.float32) for recording in recordings]
        # One spare row, so that there is something to index even if every frame is empty.
        points = np.concatenate([*scaled, np.zeros((1, space.dim), np.float32)])
        offsets = offsets_of(counts).astype(np.int32)
        return cls(jax.device_put(points), jax.device_put(offsets), max(1, int(counts.max())))

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    @property
    def counts(self) -> Int[np.ndarray, " frames"]:
        return np.diff(self.offsets)

    def padded(
        self, frames: Int[Array, "*batch"]
    ) -> tuple[Float[Array, "*batch points dim"], Bool[Array, "*batch points"]]:
        """The given frames, `longest` points each, and their mask."""
        rows = self.offsets[frames][..., None] + jnp.arange(self.longest).reshape(
            (1,) * frames.ndim + (-1,)
        )
        return self.points.at[rows].get(mode="clip"), rows < self.offsets[frames + 1][..., None]


class Sampler(flax.struct.PyTreeNode):
    """Draws batches with one item from each band of sizes, every item being equally likely.

    Slot i of a batch never holds more than `capacities[i]` points, so it needs little padding.
    """

    by_size: Int[Array, " items"]
    capacities: tuple[int, ...] = flax.struct.field(pytree_node=False)

    @classmethod
    def of(
        cls, items: Int[np.ndarray, " items"], sizes: Int[np.ndarray, " items"], batch_size: int
    ) -> Self:
        order = np.argsort(sizes, kind="stable")
        last_of_band = (np.arange(1, batch_size + 1) * len(items) - 1) // batch_size
        capacities = np.maximum(sizes[order][last_of_band], 1)
        return cls(jax.device_put(items[order].astype(np.int32)), tuple(capacities.tolist()))

    def draw(self, key: PRNGKeyArray) -> Int[Array, " batch"]:
        slots, items = len(self.capacities), len(self.by_size)
        whole, part = np.divmod(np.arange(slots) * items, slots)
        return self.by_size[whole + (part + jax.random.randint(key, (slots,), 0, items)) // slots]


class StageData(NamedTuple):
    """A stage's arrays. Its items are frames, or the first frames of windows.

    Attributes:
        sampler: Draws training items.
        checked: The validation items.
        key: For the initial parameters and for validation, which are the same in every epoch.
        given: Parameters from an earlier stage.
    """

    train: FrameTable
    sampler: Sampler
    validation: FrameTable
    checked: Int[Array, " items"]
    key: PRNGKeyArray
    given: Any = None

    @classmethod
    def of_frames(
        cls, train: FrameTable, validation: FrameTable, batch_size: int, key: PRNGKeyArray
    ) -> Self:
        occupied = np.flatnonzero(train.counts)
        sampler = Sampler.of(occupied, train.counts[occupied], batch_size)
        checked = spread(np.flatnonzero(validation.counts), _VALIDATION_FRAMES)
        return cls(train, sampler, validation, jax.device_put(checked), key)

    @classmethod
    def of_windows(
        cls,
        split: Split,
        train: FrameTable,
        validation: FrameTable,
        length: int,
        batch_size: int,
        key: PRNGKeyArray,
    ) -> Self:
        starts = table_windows(split.train, length)
        sizes = np.lib.stride_tricks.sliding_window_view(train.counts, length).max(axis=1)
        checked = spread(table_windows(split.validation, length), _VALIDATION_WINDOWS)
        sampler = Sampler.of(starts, sizes[starts], batch_size)
        return cls(train, sampler, validation, jax.device_put(checked), key)


def mean_over_sets(
    values: Float[Array, " batch"], mask: Bool[Array, "batch points"]
) -> Float[Array, ""]:
    """The mean over non-empty sets, of values that are 0 for the empty ones."""
    return values.sum() / jnp.maximum(mask.any(axis=1).sum(dtype=values.dtype), 1)


def table_windows(recordings: Sequence[Recording], length: int) -> Int[np.ndarray, " windows"]:
    """The first frame of every window, as `FrameTable.of(recordings)` numbers them."""
    firsts = offsets_of(np.array([len(recording) for recording in recordings]))
    return np.concatenate([firsts[i] + window_starts(r, length) for i, r in enumerate(recordings)])
