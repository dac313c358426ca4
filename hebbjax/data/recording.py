"""A sequence of point sets."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Sequence
from typing import Literal, Self, get_args

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

from hebbjax.data import checks, ragged
from hebbjax.errors import InputError

Origin = Literal["engine", "reconstructed", "simulated", "table", "forecast"]
type FrameIndex = slice | Bool[np.ndarray, " frames"] | Int[np.ndarray, " n"]

MAP_CELLS = "cells"
"""The length unit of StarCraft II data."""

SPACING_TOLERANCE = 2e-3
"""Spacings this close, relatively, count as equal: tables round their times."""

ARRAY_FIELDS = ("points", "offsets", "ticks", "bounds", "ids", "owners", "types")
LABEL_FIELDS = ("ids", "owners", "types")


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """Point sets at regular times, stored end to end.

    Construction checks the fields and raises `InputError`, so a recording that exists is valid.
    Positions are held as float64 and whole numbers as int64. `from_frames` is the easy way in.

    Attributes:
        points: Every frame's positions, in the data's own units.
        offsets: Frame `t` holds rows `offsets[t]:offsets[t + 1]`.
        ticks: Each frame's place on the time grid. A step of more than 1 is a gap.
        spacing: Seconds from one tick to the next, or None if the source gives no time.
        bounds: The lowest and the highest corner of the space.
        origin: How the positions were obtained.
        name: What reports call the recording.
        unit: The unit of length, or "" if unknown. Game data has `MAP_CELLS`.
        start: The time of tick 0, in seconds.
        ids: Which individual each row is.
        owners: Which side each row is on.
        types: Each row's index into `type_names`.
        id_names, owner_names: Where a table gave text, the text that each number stands for.
            They are for output alone: neither a digest nor a recording file holds them.

    Examples:
        >>> frames = [[[0, 0], [1, 2]], [], [[3, 1]]]
        >>> recording = hebbjax.Recording.from_frames(frames, spacing=0.5, ids=[[7, 8], [], [8]])
        >>> recording.counts.tolist()
        [2, 0, 1]
        >>> recording.frames(-1)[0].tolist(), recording.ids[recording.rows(2)].tolist()
        ([[3.0, 1.0]], [8])
        >>> recording.select([0, 2]).ticks.tolist(), recording.resample(1.0).ticks.tolist()
        ([0, 2], [0, 1])
    """

    points: Float[np.ndarray, "rows dim"]
    offsets: Int[np.ndarray, " frames+1"]
    ticks: Int[np.ndarray, " frames"]
    spacing: float | None
    bounds: Float[np.ndarray, "2 dim"]
    origin: Origin
    name: str = "recording"
    unit: str = ""
    start: float = 0.0
    ids: Int[np.ndarray, " rows"] | None = None
    owners: Int[np.ndarray, " rows"] | None = None
    types: Int[np.ndarray, " rows"] | None = None
    type_names: tuple[str, ...] = ()
    id_names: tuple[str, ...] = ()
    owner_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        with checks.blaming(self.name):
            self._convert_fields()
            self._check_description()
            self._check_positions()
            self._check_labels()

    @classmethod
    def from_frames(
        cls,
        frames: Sequence[ArrayLike] | Float[np.ndarray, "frames points dim"],
        *,
        spacing: float | None = None,
        ids: Sequence[ArrayLike] | None = None,
        owners: Sequence[ArrayLike] | None = None,
        types: Sequence[ArrayLike] | None = None,
        origin: Origin = "table",
        name: str = "recording",
        unit: str = "",
        bounds: ArrayLike | None = None,
        ticks: ArrayLike | None = None,
        start: float = 0.0,
    ) -> Self:
        """Builds a recording from arrays.

        Args:
            frames: One (points, dim) array a frame. Frames may be empty.
            ids, owners, types: One list a frame, of strings or whole numbers. String ids and owners
                are numbered in sorted order, and types become lower-case names.
            bounds: By default, the extent of the points.
            ticks: By default, consecutive frames.
            spacing, origin, name, unit, start: The attributes of the same names.

        Returns:
            A checked recording.
        """
        with checks.blaming(name):
            points, counts = ragged.join_points(frames)
            type_codes, names = (None, ()) if types is None else ragged.join_types(types, counts)
            id_codes = None if ids is None else ragged.join_labels(ids, counts, "ids")
            owner_codes = None if owners is None else ragged.join_labels(owners, counts, "owners")
        return cls(
            points=points,
            offsets=offsets_of(counts),
            ticks=np.arange(len(counts)) if ticks is None else ticks,
            spacing=spacing,
            bounds=extent(points) if bounds is None else bounds,
            origin=origin,
            name=name,
            unit=unit,
            start=start,
            ids=id_codes,
            owners=owner_codes,
            types=type_codes,
            type_names=names,
        )

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    @property
    def counts(self) -> Int[np.ndarray, " frames"]:
        """The number of points in each frame."""
        return np.diff(self.offsets)

    @property
    def extent(self) -> Float[np.ndarray, "2 dim"]:
        """The corners of the box around all points."""
        return extent(self.points)

    @property
    def width(self) -> float:
        """The longest side of that box."""
        return float(np.ptp(self.extent, axis=0).max())

    def rows(self, frame: int) -> slice:
        """Finds a frame among all rows.

        Args:
            frame: Its number, from 0.

        Returns:
            Its part of `points`, `ids`, `owners` and `types`.
        """
        return slice(self.offsets[frame], self.offsets[frame + 1])

    def frames(
        self, start: int = 0, stop: int | None = None
    ) -> list[Float[np.ndarray, "_points dim"]]:
        """Gives the positions frame by frame.

        Args:
            start, stop: Which frames, as in a slice.

        Returns:
            One (points, dim) array a frame.
        """
        return [self.points[self.rows(frame)] for frame in range(len(self))[start:stop]]

    def resample(self, spacing: float, *, keep_last: bool = False) -> Self:
        """Keeps every n-th tick from the first frame on.

        Args:
            spacing: The seconds from one tick to the next that are wanted.
            keep_last: Start wherever it must to end with the last frame.

        Returns:
            A recording of exactly that spacing, so that recordings resampled alike compare equal.

        Raises:
            InputError: If `spacing` is not a whole multiple of the recording's own, within 0.2%, or
                the recording has none.
        """
        checks.check_spacing(spacing)
        if self.spacing is None:
            raise InputError(
                f"{self.name} has no frame spacing, so it cannot be resampled to {spacing:.6g} s;"
                " give it one with --spacing"
            )
        stride = round(spacing / self.spacing)
        if not same_spacing(stride * self.spacing, spacing):
            raise InputError(
                f"{self.name} has a frame every {self.spacing:.6g} s,"
                f" which does not divide evenly into {spacing:.6g} s"
            )
        if stride == 1:
            return self if spacing == self.spacing else dataclasses.replace(self, spacing=spacing)
        first = self.ticks[0] + keep_last * (self.ticks[-1] - self.ticks[0]) % stride
        ticks, remainders = np.divmod(self.ticks - first, stride)
        start = self.start + first * self.spacing
        kept = remainders == 0
        return dataclasses.replace(
            self.select(kept), ticks=ticks[kept], spacing=spacing, start=start
        )

    def select(self, frames: FrameIndex) -> Self:
        """Keeps some frames.

        Args:
            frames: Their numbers, a slice or a mask.

        Returns:
            Those frames at their own ticks, so that what is left out becomes a gap.
        """
        kept = np.sort(np.arange(len(self))[frames])
        counts = self.offsets[kept + 1] - self.offsets[kept]
        offsets = offsets_of(counts)
        rows = np.repeat(self.offsets[kept] - offsets[:-1], counts) + np.arange(offsets[-1])
        columns = {field: getattr(self, field) for field in ("points", *LABEL_FIELDS)}
        columns = {field: values[rows] for field, values in columns.items() if values is not None}
        return dataclasses.replace(self, offsets=offsets, ticks=self.ticks[kept], **columns)

    def reversed(self) -> Self:
        """The same frames, played backward."""
        labels = {name: x[::-1] for name in LABEL_FIELDS if (x := getattr(self, name)) is not None}
        offsets, ticks = offsets_of(self.counts[::-1]), self.ticks[-1] - self.ticks[::-1]
        return dataclasses.replace(
            self, points=self.points[::-1], offsets=offsets, ticks=ticks, **labels
        )

    def unlabelled(self) -> Self:
        """The same positions, without ids, owners or types."""
        return dataclasses.replace(self, ids=None, owners=None, types=None)

    def digest(self) -> str:
        """Identifies the recording, whatever it is called.

        Returns:
            The SHA-256, in hexadecimal, of everything but the name.

        Examples:
            >>> len(hebbjax.Recording.from_frames([[[0.0, 0.0]]]).digest())
            64
        """
        arrays = {field: getattr(self, field) for field in ARRAY_FIELDS}
        shapes = {field: array.shape for field, array in arrays.items() if array is not None}
        header = [self.spacing, self.start, self.origin, self.unit, self.type_names, shapes]
        digest = hashlib.sha256(json.dumps(header).encode())
        for field in shapes:
            digest.update(np.ascontiguousarray(arrays[field]).data)
        return digest.hexdigest()

    def positions_digest(self) -> str:
        """Like `digest`, but of the frames' positions alone: two exports of one game share it."""
        digest = hashlib.sha256(np.ascontiguousarray(self.points).data)
        digest.update(np.ascontiguousarray(self.offsets).data)
        return digest.hexdigest()

    def _convert_fields(self) -> None:
        """Gives each field one type, so that equal content has an equal digest."""
        converted: dict[str, object] = {
            "points": checks.as_floats(self.points, "points"),
            "bounds": checks.as_floats(self.bounds, "bounds"),
            "spacing": None if self.spacing is None else float(self.spacing),
            "start": float(self.start),
            "type_names": tuple(self.type_names),
        }
        for field in ("offsets", "ticks", *LABEL_FIELDS):
            if (values := getattr(self, field)) is not None:
                converted[field] = checks.as_integers(values, field)
        for field, value in converted.items():
            object.__setattr__(self, field, value)

    def _check_description(self) -> None:
        if self.origin not in get_args(Origin):
            raise InputError(f"origin must be one of {get_args(Origin)}, not {self.origin!r}")
        if not all(isinstance(text, str) for text in (self.unit, *self.type_names)):
            raise InputError("unit and type_names must be strings")
        if self.spacing is not None:
            checks.check_spacing(self.spacing)
        if not math.isfinite(self.start):
            raise InputError(f"start must be a finite number of seconds, not {self.start}")

    def _check_positions(self) -> None:
        points, offsets, ticks, bounds = self.points, self.offsets, self.ticks, self.bounds
        if points.ndim != 2 or points.shape[1] == 0:
            raise InputError(f"points must have shape (rows, dim), not {points.shape}")
        if len(ticks) == 0:
            raise InputError("there are no frames")
        if len(offsets) != len(ticks) + 1:
            raise InputError(f"there are {len(ticks)} ticks for {len(offsets) - 1} frames")
        if offsets[0] != 0 or offsets[-1] != len(points) or np.any(self.counts < 0):
            raise InputError(f"offsets must rise from 0 to the number of points, {len(points)}")
        if np.any(stalled := ticks[1:] <= ticks[:-1]):
            raise InputError(f"ticks must increase, but frame {stalled.argmax() + 1}'s does not")
        checks.check_limits(self.counts, self.dim)
        if not (finite := np.isfinite(points)).all():
            row = finite.all(axis=1).argmin()
            frame, position = np.searchsorted(offsets, row, side="right") - 1, points[row].tolist()
            raise InputError(f"frame {frame} has a position that is not finite: {position}")
        is_box = bounds.shape == (2, self.dim) and np.isfinite(bounds).all()
        if not is_box or np.any(bounds[0] > bounds[1]):
            raise InputError(
                f"bounds must be the lowest and the highest corner in {self.dim} dimensions,"
                f" not {bounds.tolist()}"
            )

    def _check_labels(self) -> None:
        for field in LABEL_FIELDS:
            if (labels := getattr(self, field)) is not None and len(labels) != len(self.points):
                raise InputError(f"there are {len(labels)} {field} for {len(self.points)} points")
        if self.ids is not None:
            frames = np.repeat(np.arange(len(self)), self.counts)
            if repeat := checks.first_repeat(frames, self.ids):
                raise InputError(f"frame {frames[repeat[0]]} has id {self.ids[repeat[0]]} twice")
        names = len(self.type_names)
        if self.types is not None and np.any((self.types < 0) | (self.types >= names)):
            raise InputError(f"types must index the {names} type_names")


def same_spacing(a: float, b: float) -> bool:
    """Whether two frame spacings agree within `SPACING_TOLERANCE`."""
    return math.isclose(a, b, rel_tol=SPACING_TOLERANCE)


def offsets_of(counts: Int[np.ndarray, " frames"]) -> Int[np.ndarray, " frames+1"]:
    """The `offsets` of frames that hold `counts` points."""
    return np.concatenate([[0], np.cumsum(counts)])


def extent(points: Float[np.ndarray, "rows dim"]) -> Float[np.ndarray, "2 dim"]:
    """The lowest and the highest corner of the box around `points`; zeros if there are none."""
    if len(points) == 0:
        return np.zeros((2, points.shape[1]))
    # One axis at a time: `points.min(axis=0)` is slow when the rows are short.
    return np.array([(axis.min(), axis.max()) for axis in points.T]).T.copy()
