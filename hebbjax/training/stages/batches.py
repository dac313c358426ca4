"""Frames kept on the device, and batches drawn from them there."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.recording import offsets_of
from hebbjax.data.space import Space


class TableShape(NamedTuple):
    """What a table is padded to, so that several share their compiled code."""

    points: int = 0
    frames: int = 0
    longest: int = 1


UNPADDED = TableShape()


class FrameTable(flax.struct.PyTreeNode):
    """The frames of several recordings, scaled, and end to end with no padding between them.

    `codes` holds one row a frame, once an encoder has been trained.
    """

    points: Float[Array, "rows dim"]
    offsets: Int[Array, " edges"]
    longest: int = flax.struct.field(pytree_node=False)
    codes: PyTree = None

    @classmethod
    def of(
        cls, recordings: Iterable[Recording], space: Space, least: TableShape = UNPADDED
    ) -> Self:
        parts = [(r.counts, space.to_model(r.points).astype(np.float32)) for r in recordings]
        counts, points = (np.concatenate(part) for part in zip(*parts, strict=True))
        offsets = offsets_of(np.pad(counts, (0, max(0, least.frames - len(counts)))))
        # One spare row, so that there is something to index even if every frame is empty.
        points = np.pad(points, ((0, max(0, least.points - len(points)) + 1), (0, 0)))
        longest = max(least.longest, int(counts.max()))
        return cls(jax.device_put(points), jax.device_put(offsets.astype(np.int32)), longest)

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
    Only the first `count` of `by_size` are items.
    """

    by_size: Int[Array, " items"]
    count: Int[Array, ""]
    capacities: tuple[int, ...] = flax.struct.field(pytree_node=False)

    @classmethod
    def of(
        cls, items: Int[np.ndarray, " items"], sizes: Int[np.ndarray, " items"], batch_size: int
    ) -> Self:
        by_size = items[np.argsort(sizes, kind="stable")].astype(np.int32)
        arrays = jax.device_put((by_size, np.int32(len(items))))
        return cls(arrays[0], arrays[1], band_capacities(sizes, batch_size))

    def draw(self, key: PRNGKeyArray) -> Int[Array, " batch"]:
        slots = len(self.capacities)
        slot, draws = jnp.arange(slots), jax.random.randint(key, (slots,), 0, self.count)
        # (slot * count + draws) // slots, which could overflow as written.
        place = slot * (self.count // slots) + (slot * (self.count % slots) + draws) // slots
        return kernels.across_devices(self.by_size[place])


def band_capacities(sizes: Int[np.ndarray, " items"], batch_size: int) -> tuple[int, ...]:
    last_of_band = (np.arange(1, batch_size + 1) * len(sizes) - 1) // batch_size
    return tuple(np.maximum(np.sort(sizes)[last_of_band], 1).tolist())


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
    given: PyTree = None


def mean_over_sets(
    values: Float[Array, " batch"], mask: Bool[Array, "batch points"]
) -> Float[Array, ""]:
    """The mean over non-empty sets, of values that are 0 for the empty ones."""
    return values.sum() / jnp.maximum(mask.any(axis=1).sum(dtype=values.dtype), 1)
