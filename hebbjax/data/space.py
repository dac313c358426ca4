"""The space and time grid that a model works in, and bringing data into it."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Float

from hebbjax.data.linking import measure_stride
from hebbjax.data.recording import LABEL_FIELDS, MAP_CELLS, Recording, extent
from hebbjax.data.stored import Stored
from hebbjax.errors import InputError

_MAP_SCALE = 255.0
_MOST_TYPES = 128


@dataclasses.dataclass(frozen=True)
class Space:
    """What a model's training data had in common. Models see (position - offset) / scale.

    Attributes:
        unit: The unit of length, or "" if unknown.
        spacing: Seconds between frames, or None if unknown.
        stride: How far a briskly moving point goes in a frame, in the data's units.
        type_names: The most common types.
        labels: Which of ids, owners and types any of it had.
    """

    offset: tuple[float, ...]
    scale: float
    unit: str
    spacing: float | None
    stride: float = 1.0
    type_names: tuple[str, ...] = ()
    labels: tuple[str, ...] = LABEL_FIELDS

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> Self:
        """Divides game data by 255 as the paper does, and fits other data in the unit square."""
        unit = next((recording.unit for recording in recordings if recording.unit), "")
        spacing = recordings[0].spacing
        corners = [extent(recording.points) for recording in recordings if len(recording.points)]
        if not corners:
            raise InputError("the training frames hold no points")
        low, high = extent(np.concatenate(corners))
        offset, scale = low, float((high - low).max()) or 1.0
        if unit == MAP_CELLS:
            offset, scale = np.zeros_like(low), _MAP_SCALE
        stride = measure_stride(recordings) or scale / 100
        labels = tuple(
            n for n in LABEL_FIELDS if any(getattr(r, n) is not None for r in recordings)
        )
        types = _common_types(recordings)
        return cls(tuple(offset.tolist()), scale, unit, spacing, stride, types, labels)

    @property
    def dim(self) -> int:
        return len(self.offset)

    def to_model(self, points: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n dim"]:
        return (points - self.offset) / self.scale

    def to_data(self, points: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n dim"]:
        return points.astype(np.float64) * self.scale + self.offset

    def admit[R: (Recording, Stored)](self, recording: R, *, keep_last: bool = False) -> R:
        """The recording at this space's frame spacing. Raises `InputError` if it does not fit."""
        _check_units(recording, self.dim, self.unit, "the model")
        return recording.resample(self.spacing, keep_last=keep_last) if self.spacing else recording


def align[R: (Recording, Stored)](recordings: Sequence[R], spacing: float | None = None) -> list[R]:
    """Brings recordings to one frame spacing, by default their widest, and checks their units."""
    spacing = spacing or max(recording.spacing or 0 for recording in recordings) or None
    first = next((recording for recording in recordings if recording.unit), recordings[0])
    for recording in recordings:
        _check_units(recording, first.dim, first.unit, first.name)
    return [recording.resample(spacing) if spacing else recording for recording in recordings]


def _check_units(recording: Recording | Stored, dim: int, unit: str, other: str) -> None:
    if recording.dim != dim:
        raise InputError(f"{recording.name} has {recording.dim}-D points but {other} has {dim}-D")
    if unit and recording.unit and recording.unit != unit:
        raise InputError(f"{recording.name} is in {recording.unit} but {other} is in {unit}")


def _common_types(recordings: Sequence[Recording]) -> tuple[str, ...]:
    points: collections.Counter[str] = collections.Counter()
    for recording in recordings:
        if recording.types is not None:
            counts = np.bincount(recording.types, minlength=len(recording.type_names))
            points += collections.Counter(dict(zip(recording.type_names, counts, strict=True)))
    return tuple(name for name, _ in points.most_common(_MOST_TYPES))
