"""Putting rows on a regular time grid, from their frame numbers, their times, or both."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hebbjax.data.recording import SPACING_TOLERANCE
from hebbjax.errors import InputError

type Place = Callable[[int | np.integer], str]
"""Says where a user finds a row, for messages."""

_JITTER = 0.25  # How far from the grid a rounded or noisy time may be, in ticks.
_MOST_OFF_GRID = 0.2  # The share of time steps that may miss the grid. Each becomes a gap.

# Frame rates whose times do not come out even in a few decimals.
_CAMERA_RATES = (30, 60, 24, 15, 12, 6, 7.5, 8, 16, 40, 48, 72, 75, 90, 120, 240)
_NTSC_RATES = tuple(1000 / 1001 * whole for whole in (30, 60, 24))
_LEAST_FRAMES_FOR_A_RATE = 30


class TimeGrid(NamedTuple):
    """`row_frames` gives each row's index into `ticks`; the rest is as in `Recording`."""

    row_frames: Int[np.ndarray, " rows"]
    ticks: Int[np.ndarray, " frames"]
    spacing: float | None
    start: float


def grid_from_frames(numbers: Int[np.ndarray, " rows"], frame_rate: float | None) -> TimeGrid:
    """Frame numbers may advance by any usual stride; every other step is a gap."""
    frames, row_frames = np.unique(numbers, return_inverse=True)
    steps = np.diff(frames)
    stride = _stride(steps) if len(steps) else 1
    ticks = _ticks(steps / stride, steps == stride)
    if frame_rate is None:
        return TimeGrid(row_frames, ticks, None, 0.0)
    return TimeGrid(row_frames, ticks, stride / frame_rate, frames[0] / frame_rate)


def grid_from_times(seconds: Float[np.ndarray, " rows"], place: Place) -> TimeGrid:
    """Rows with the same time make a frame."""
    times, row_frames = np.unique(_without_round_off(seconds), return_inverse=True)
    steps = np.diff(times)
    if len(steps) == 0:
        return TimeGrid(row_frames, np.zeros(1, np.int64), None, times[0])
    usual = _usual_step(steps)
    # Rounding errors cancel in the mean, since each time ends one step and starts the next.
    spacing = steps[np.abs(steps / usual - 1) < 0.5].mean()
    lengths = steps / spacing
    off_grid = np.abs(lengths - np.maximum(np.rint(lengths), 1)) > _JITTER
    ticks = _ticks(lengths, np.abs(lengths - 1) <= _JITTER)
    grid = TimeGrid(row_frames, ticks, _significant(spacing), times[0])
    if at_rate := _at_camera_rate(grid, times):
        return at_rate
    if off_grid.mean() > _MOST_OFF_GRID:
        step = off_grid.argmax()
        raise InputError(
            f"{place(np.argmax(row_frames == step + 1))}: the times are not evenly spaced (this one"
            f" comes after {steps[step]:.6g} s, others after {spacing:.6g} s); resample the"
            " tracks, or add a frame column"
        )
    return grid


def grid_from_both(
    numbers: Int[np.ndarray, " rows"], seconds: Float[np.ndarray, " rows"], place: Place
) -> TimeGrid:
    """Frame numbers group the rows, and times give the spacing. A jump in either is a gap."""
    row_frames, ticks, _, _ = grid_from_frames(numbers, None)
    times = np.full(len(ticks), np.inf)
    np.minimum.at(times, row_frames, seconds)
    durations, steps = np.diff(times), np.diff(ticks)
    if not durations.any():
        return TimeGrid(row_frames, ticks, None, times[0])

    def disagreement(row: np.integer, problem: str) -> InputError:
        return InputError(
            f"{place(row)}: frame {numbers[row]} {problem};"
            " to go by the frame numbers alone, pass --time_column="
        )

    if np.any(backward := durations < 0):
        row = np.argmax(row_frames == backward.argmax() + 1)
        raise disagreement(row, "has an earlier time than the frame before it")
    if durations.all():
        lengths = durations / np.quantile(durations / steps, 0.5, method="lower")
        paused = lengths > steps * (1 + _JITTER) + _JITTER
        spacing = durations[~paused].sum() / steps[~paused].sum()
        ticks = _ticks(np.where(paused, durations / spacing, steps), (steps == 1) & ~paused)
    else:  # The clock is coarser than the frames, so only its whole span says anything.
        spacing = durations.sum() / steps.sum()
    if np.any(late := seconds - times[row_frames] > spacing * (1 + _JITTER)):
        raise disagreement(late.argmax(), "has rows whose times are more than a frame apart")
    grid = TimeGrid(row_frames, ticks, _significant(spacing), times[0])
    at_rate = _at_camera_rate(grid, times)
    return at_rate if at_rate and np.array_equal(at_rate.ticks, ticks) else grid


def _at_camera_rate(grid: TimeGrid, times: Float[np.ndarray, " frames"]) -> TimeGrid | None:
    """A better grid than the fitted one, if the times are those of a camera, rounded.

    At 60 frames a second and two decimals, steps of 0.01 and 0.02 s would look like many gaps. And
    a short clip's fitted spacing would be too rough to match another's.
    """
    scales = (10.0**decimals for decimals in range(1, 5))
    scale = next((s for s in scales if np.allclose(times * s, np.rint(times * s), 0, 0.01)), None)
    if scale is None or len(times) < _LEAST_FRAMES_FOR_A_RATE or not grid.spacing:
        return None
    elapsed, gaps = times - times[0], np.sum(np.diff(grid.ticks) > 1)
    is_exact = np.allclose(elapsed, grid.ticks * grid.spacing, 0, 0.01 / scale)
    fits = []
    for rate in (*_CAMERA_RATES, *_NTSC_RATES):
        places, rounding = elapsed * rate, rate / scale
        if not (0.5 < grid.spacing * rate < 1.5 and rounding < 0.95):
            continue
        # The circular mean of the times' offsets from this rate's grid.
        phase = np.angle(np.exp(2j * np.pi * places).sum()) / (2 * np.pi)
        ticks = np.rint(places - phase).astype(np.int64)
        if np.ptp(places - ticks) > 1.01 * rounding or np.diff(ticks).min() < 1:
            continue
        gaps_saved = gaps - np.sum(np.diff(ticks) > 1)
        is_rough = not is_exact and abs(grid.spacing * rate - 1) > SPACING_TOLERANCE / 4
        fits.append((gaps_saved, is_rough, ticks - ticks[0], rate))
    if not fits:
        return None
    gaps_saved, is_rough, ticks, rate = max(fits, key=lambda fit: fit[0])
    is_better = gaps_saved > 0 or (gaps_saved == 0 and is_rough)
    return grid._replace(ticks=ticks, spacing=_significant(1 / rate)) if is_better else None


def _stride(steps: Int[np.ndarray, " steps"]) -> int:
    usual = int(_usual_step(steps))
    return usual if np.mean(steps % usual != 0) <= _MOST_OFF_GRID else int(np.gcd.reduce(steps))


def _usual_step(steps: Int[np.ndarray, " steps"] | Float[np.ndarray, " steps"]) -> float:
    """The lower quartile: gaps only lengthen steps, and a stray short one does not count."""
    return float(np.quantile(steps, 0.25, method="lower"))


def _ticks(
    lengths: Float[np.ndarray, " steps"], consecutive: Bool[np.ndarray, " steps"]
) -> Int[np.ndarray, " steps+1"]:
    """Adds up step lengths, given in ticks. A step that is not consecutive is always a gap."""
    steps = np.where(consecutive, 1, np.maximum(np.rint(lengths), 2))
    if steps.sum() >= 2**53:
        raise InputError("the first and the last frame are too many frame spacings apart")
    return np.concatenate([[0], np.cumsum(steps)]).astype(np.int64)


def _without_round_off(seconds: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """Merges times such as 0.3 and 0.30000000000000004."""
    times, rows = np.unique(seconds, return_inverse=True)
    # One far-off time must not make real steps look like round-off.
    noise = np.minimum(1e-12 * (times[-1] - times[0]), 1e-6 + 4 * np.spacing(np.abs(times)))
    distinct = np.diff(times, prepend=-np.inf) > noise
    return times[distinct][np.cumsum(distinct) - 1][rows]


def _significant(spacing: float) -> float:
    """Drops the arithmetic's round-off, so that times 0.1 s apart give exactly 0.1."""
    return float(f"{spacing:.10g}")
