"""One forecast from a chosen frame of a recording."""

import dataclasses
from typing import NamedTuple

import numpy as np

from hebbjax.data import Recording
from hebbjax.data.windows import history_at
from hebbjax.errors import InputError
from hebbjax.models.model import Model, PointSets


class Prediction(NamedTuple):
    """What the model saw, what it forecast, and as much of the truth as the recording has."""

    history: Recording
    forecast: Recording
    truth: PointSets


def predict_at(model: Model, recording: Recording, frame: int, steps: int, seed: int) -> Prediction:
    """Forecasts the `steps` frames after `frame`, using nothing later than it.

    The recording is one that `model.space` has admitted. Frames are counted from 0, or from the end
    if negative.
    """
    model.check_can_forecast(steps)
    if not -len(recording) <= frame < len(recording):
        raise InputError(f"{recording.name} has {len(recording)} frames, so no frame {frame}")
    frame %= len(recording)
    ahead = np.arange(len(recording)) - frame
    no_gap = recording.ticks - recording.ticks[frame] == ahead
    history = history_at(recording, frame, model.memory)
    known = int(np.sum(no_gap & (ahead > 0) & (ahead <= steps)))
    frames = model.forecast(history, [int(history.counts[-1])] * steps, seed)
    ids = [np.arange(len(frame)) for frame in frames] if model.follows_points else None
    forecast = Recording.from_frames(frames, ids=ids, origin="forecast", name=recording.name)
    placed = dataclasses.replace(
        forecast,
        ticks=forecast.ticks + recording.ticks[frame] + 1,
        spacing=recording.spacing,
        start=recording.start,
        unit=recording.unit,
    )
    return Prediction(history, placed, recording.frames(frame + 1, frame + 1 + known))
