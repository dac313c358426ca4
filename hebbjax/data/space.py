"""The space and time grid that a model works in, and bringing data into it."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Float

from hebbjax.data.recording import LABEL_FIELDS, MAP_CELLS, Recording, extent
from hebbjax.data.stored import Stored
from hebbjax.data.tracking.linking import measure_recent_stride, measure_stride
from hebbjax.errors import InputError

_MAP_SCALE = 255.0
_MOST_TYPES = 128
# Data this many times larger or smaller is in another unit. Scenes differ less in speed than in
# size, and a fast army is about twice as fast as a game's average.
_OTHER_UNIT, _OTHER_PACE = 8.0, 2.5
# A smaller share of the playing time than this does not get to thin all the rest.
_LEAST_COARSE_SHARE = 0.1
_FRAMES_TO_JUDGE_PACE = 30
_FARTHEST_DRAWN = 2.0


@dataclasses.dataclass(frozen=True)
class Space:
    """What a model's training data had in common. Models see (position - offset) / scale.

    Attributes:
        unit: The unit of length, or "" if unknown.
        spacing: Seconds between frames, or None if unknown.
        stride: How far a briskly moving point goes in a frame, in the data's units.
        type_names: The most common types.
        labels: Which of ids, owners and types any of it had.
        is_mixed: Whether it had many units and spacings, so that the model takes any.
    """

    offset: tuple[float, ...]
    scale: float
    unit: str
    spacing: float | None
    stride: float = 1.0
    type_names: tuple[str, ...] = ()
    labels: tuple[str, ...] = LABEL_FIELDS
    is_mixed: bool = False

    @classmethod
    def fit(cls, recordings: Sequence[Recording], stride: float | None = None) -> Self:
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
        stride = stride or measure_stride(recordings) or scale / 100
        labels = tuple(
            n for n in LABEL_FIELDS if any(getattr(r, n) is not None for r in recordings)
        )
        types = common_types(recordings)
        return cls(tuple(offset.tolist()), scale, unit, spacing, stride, types, labels)

    def for_scoring(self, recording: Recording) -> Space:
        """The scale and the stride by which a model's forecasts of a recording are scored.

        Only linking needs the stride, so it is not measured where there are ids.
        """
        is_linked = recording.ids is not None
        if self.is_mixed:
            return Space.fit([recording], self.stride if is_linked else None)
        if is_linked or (self.unit and recording.unit and self.spacing):
            return self
        return dataclasses.replace(self, stride=measure_stride([recording]) or self.stride)

    def for_any_data(self) -> Space:
        return Space((0.0,) * self.dim, 1.0, "", None, labels=self.labels, is_mixed=True)

    @property
    def dim(self) -> int:
        return len(self.offset)

    def to_model(self, points: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n dim"]:
        return (points - self.offset) / self.scale

    def scaled(self, recording: Recording) -> Recording:
        return dataclasses.replace(recording, points=self.to_model(recording.points))

    def to_data(self, points: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n dim"]:
        return points.astype(np.float64) * self.scale + self.offset

    def admit[R: (Recording, Stored)](self, recording: R, *, keep_last: bool = False) -> R:
        """The recording at this space's frame spacing. Raises `InputError` if it does not fit."""
        self.check_units(recording)
        if self.spacing:
            return recording.resample(self.spacing, keep_last=keep_last)
        if not self.is_mixed and len(recording) >= _FRAMES_TO_JUDGE_PACE:
            self._check_spacing(recording.load() if isinstance(recording, Stored) else recording)
        return recording

    def check_units(self, recording: Recording | Stored) -> None:
        _check_units(recording, self.dim, self.unit, "the model")

    def stride_of(self, history: Recording) -> float:
        """`stride`, or the history's own if it moves on another scale and no label denies that."""
        if self.unit and history.unit and self.spacing and history.spacing:
            return self.stride
        own = measure_recent_stride(history) or self.stride
        is_smaller = _OTHER_UNIT * own < self.stride and _OTHER_UNIT * history.width < self.scale
        return own if is_smaller or own > _OTHER_PACE * self.stride else self.stride

    def holds(self, recording: Recording | Stored) -> bool:
        """Whether it lies near enough to the training data for a model to draw points there."""
        offsets = np.abs(self.to_model(recording.extent) - 0.5)
        return not recording.counts.any() or bool(offsets.max() <= _FARTHEST_DRAWN)

    def check_size(self, recording: Recording) -> None:
        """Raises `InputError` for unlabelled positions that seem to be in a finer unit."""
        if (self.unit and recording.unit) or recording.width <= _OTHER_UNIT * self.scale:
            return
        bulk = np.quantile(recording.points, [0.02, 0.98], axis=0)  # An outlier is no unit.
        if np.ptp(bulk, axis=0).max() > _OTHER_UNIT / 2 * self.scale:
            raise self._elsewhere(recording)

    def check_drawable(self, recording: Recording, *, is_moving: bool = False) -> None:
        """Raises `InputError` unless `holds`. Only motion can show a coarser unit."""
        if not self.holds(recording) or (is_moving and self.stride_of(recording) < self.stride):
            raise self._elsewhere(recording)

    def _elsewhere(self, recording: Recording) -> InputError:
        ours, theirs = (
            " to ".join(f"({', '.join(f'{x:.3g}' for x in corner)})" for corner in box)
            for box in (self.to_data(np.outer([0, 1], np.ones(self.dim))), recording.extent)
        )
        return InputError(
            f"{recording.name} spans {theirs}, but the model's data lay within {ours}; convert it "
            "to the model's unit of length and origin"
        )

    def _check_spacing(self, recording: Recording) -> None:
        """Coarser frames make the steps longer, and unlike a finer unit leave the scene's size."""
        usual = _OTHER_PACE * self.stride * max(1, recording.width / self.scale)
        if (stride := measure_stride([recording]) or 0) > usual:
            raise InputError(
                f"{recording.name} moves about {stride:.3g} a frame, but the model's data moved "
                f"{self.stride:.3g}; bring it to the frame spacing that the model was trained on"
            )


def align(
    recordings: Sequence[Stored], spacing: float | None = None, window: int = 1
) -> list[Stored]:
    """Brings recordings to one frame spacing, by default their widest, and checks their units."""
    spacing = spacing or _widest_spacing(recordings, window)
    check_same_units(recordings)
    aligned = [recording.resample(spacing) if spacing else recording for recording in recordings]
    if not all(recording.unit for recording in aligned):
        _check_sizes_agree(aligned)
    return aligned


def check_same_units(recordings: Sequence[Stored]) -> None:
    first = next((recording for recording in recordings if recording.unit), recordings[0])
    for recording in recordings:
        _check_units(recording, first.dim, first.unit, first.name)


def _widest_spacing(recordings: Sequence[Stored], window: int) -> float | None:
    spacings = np.array([recording.spacing or 0 for recording in recordings])
    seconds = spacings * [len(recording) for recording in recordings]
    coarse, widest = recordings[spacings.argmax()], float(spacings.max())
    is_coarse = spacings > widest / 1.5
    least = max(_LEAST_COARSE_SHARE * seconds.sum(), window * widest)
    if spacings[~is_coarse].any() and seconds[is_coarse].sum() < least:
        raise InputError(
            f"{coarse.name} has only {len(coarse)} frames, {widest:.6g} s apart, and all other "
            f"data would be thinned to it; leave it out, or set --config.data.spacing={widest:.6g}"
        )
    return widest or None


def _check_sizes_agree(recordings: Sequence[Stored]) -> None:
    """A scene that is far larger than another, and far faster too, is in another unit."""
    by_width = sorted((r for r in recordings if r.width), key=lambda recording: recording.width)
    if not by_width or by_width[-1].width < _OTHER_UNIT * by_width[0].width:
        return
    small, large = by_width[0], by_width[-1]
    slow, fast = (measure_stride([recording.load()]) for recording in (small, large))
    if slow and fast and fast > _OTHER_UNIT * slow:
        raise InputError(
            f"{large.name} is {large.width / small.width:.3g} times as large as {small.name} and "
            f"moves {fast / slow:.3g} times as far in a frame; convert them to one unit of length, "
            "or name the one that they share with --unit"
        )


def _check_units(recording: Recording | Stored, dim: int, unit: str, other: str) -> None:
    if recording.dim != dim:
        raise InputError(f"{recording.name} has {recording.dim}-D points but {other} has {dim}-D")
    if unit and recording.unit and recording.unit != unit:
        raise InputError(f"{recording.name} is in {recording.unit} but {other} is in {unit}")


def common_types(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """The most common first."""
    points: collections.Counter[str] = collections.Counter()
    for recording in recordings:
        if recording.types is not None:
            counts = np.bincount(recording.types, minlength=len(recording.type_names))
            points += collections.Counter(dict(zip(recording.type_names, counts, strict=True)))
    return tuple(name for name, _ in points.most_common(_MOST_TYPES))
