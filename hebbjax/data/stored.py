"""Recordings that stay on disk until they are needed, so that their number is no limit."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Float, Int, UInt64

from hebbjax.data import sources
from hebbjax.data.copies import frame_fingerprints
from hebbjax.data.recording import FrameIndex, Origin, Recording
from hebbjax.data.sources import DataFrame, Source
from hebbjax.data.tables.columns import DEFAULT_OPTIONS, TableOptions
from hebbjax.errors import InputError

SHARD_POINTS = 4_000_000
"""About the most points that are held in memory at once, unless one recording has more."""


@dataclasses.dataclass(frozen=True, eq=False)
class Stored:
    """All about a recording but its points, which `load` fetches. Fields are as in `Recording`.

    A selection keeps the digests and the extent of the whole.
    """

    load: Callable[[], Recording]
    name: str
    origin: Origin
    spacing: float | None
    unit: str
    dim: int
    ticks: Int[np.ndarray, " frames"]
    counts: Int[np.ndarray, " frames"]
    fingerprints: UInt64[np.ndarray, " frames"]
    extent: Float[np.ndarray, "2 dim"]
    width: float
    digest: str
    positions_digest: str

    @classmethod
    def of(cls, recording: Recording, load: Callable[[], Recording] | None = None) -> Self:
        """Without `load`, it holds on to the recording."""
        shared = ("name", "origin", "spacing", "unit", "dim", "ticks", "counts", "extent", "width")
        return cls(
            load=load or (lambda: recording),
            fingerprints=frame_fingerprints(recording),
            digest=recording.digest(),
            positions_digest=recording.positions_digest(),
            **{name: getattr(recording, name) for name in shared},
        )

    def __len__(self) -> int:
        return len(self.ticks)

    def select(self, frames: FrameIndex) -> Self:
        kept = np.sort(np.arange(len(self))[frames])
        return dataclasses.replace(
            self,
            load=lambda: self.load().select(kept),
            ticks=self.ticks[kept],
            counts=self.counts[kept],
            fingerprints=self.fingerprints[kept],
        )

    def renamed(self, name: str) -> Self:
        return dataclasses.replace(
            self, name=name, load=lambda: dataclasses.replace(self.load(), name=name)
        )

    def resample(self, spacing: float, *, keep_last: bool = False) -> Self:
        def load() -> Recording:
            return self.load().resample(spacing, keep_last=keep_last)

        return self if spacing == self.spacing else self.of(load(), load)


type Data = Recording | Stored | Source | Sequence[Recording | Stored | Source]
"""Recordings, data frames, or the paths, folders and globs of their files."""


def open_recordings(data: Data, options: TableOptions = DEFAULT_OPTIONS) -> list[Stored]:
    """Reads and checks each file once. Past `SHARD_POINTS` in all, files are read again on use."""

    @functools.lru_cache(maxsize=1)
    def read(path: Path) -> list[Stored]:
        return list(map(Stored.of, sources.read_scenes(path, options)))

    def read_again(path: Path, scene: int, digest: str) -> Recording:
        if [stored.digest for stored in read(path)[scene : scene + 1]] != [digest]:
            raise InputError(f"{path} has changed since it was first read")
        return read(path)[scene].load()

    opened, points = [], 0
    for item in [data] if isinstance(data, Recording | Stored | str | Path | DataFrame) else data:
        if isinstance(item, Recording | Stored):
            opened.append(Stored.of(item) if isinstance(item, Recording) else item)
        elif isinstance(item, DataFrame):
            opened += map(Stored.of, sources.read_scenes(item, options))
        elif isinstance(item, str | Path):
            for path in sources.find_files(item):
                for scene, stored in enumerate(read(path)):
                    opened.append(stored)
                    if (points := points + stored.counts.sum()) > SHARD_POINTS:
                        load = functools.partial(read_again, path, scene, stored.digest)
                        opened[-1] = dataclasses.replace(stored, load=load)
        else:
            raise InputError("expected recordings or paths; wrap arrays in Recording.from_frames")
    if not opened:
        raise InputError("no recordings were given")
    return opened


def deal_shards(recordings: Sequence[Stored]) -> list[Sequence[Stored]]:
    """Deals the recordings out in turn, so that each shard is a sample of them all."""
    occupied = [recording for recording in recordings if recording.counts.any()]
    points = sum(int(recording.counts.sum()) for recording in occupied)
    shards = min(len(occupied), -(-points // SHARD_POINTS))
    return [occupied[first::shards] for first in range(shards)]
