"""One forecast from a chosen frame of a recording."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hebbjax.data import Recording
from hebbjax.data.recording import LABEL_FIELDS, extent, offsets_of
from hebbjax.errors import InputError
from hebbjax.models.forecaster.model import Forecaster
from hebbjax.models.forecaster.stream import Stream
from hebbjax.models.model import Model, PointSets


class Prediction(NamedTuple):
    """What the model saw, what it forecast, and as much of the truth as the recording has.

    Attributes:
        forecast: If the model follows points, they keep their labels, or are numbered.
        futures, stream: Other futures, and the scene as it was watched, from a model that streams.
    """

    history: Recording
    forecast: Recording
    truth: PointSets
    futures: Float[np.ndarray, "samples steps points dim"] | None = None
    stream: Stream | None = None


def predict_at(
    model: Model, recording: Recording, frame: int, steps: int, seed: int = 0, samples: int = 0
) -> Prediction:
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
    known = int(np.sum(no_gap & (ahead > 0) & (ahead <= steps)))
    history, futures, stream = model.history_at(recording, frame), None, None
    if isinstance(model, Forecaster):
        frames, futures = (stream := model.watched(history)).forecast(steps, samples, seed)
    else:
        frames = model.forecast(history, [int(history.counts[-1])] * steps, seed)
    forecast = _after(history, frames, model.follows_points)
    truth = recording.frames(frame + 1, frame + 1 + known)
    return Prediction(history, forecast, truth, futures, stream)


def _after(history: Recording, frames: PointSets, follows_points: bool) -> Recording:
    last, points = history.select(slice(-1, None)), np.concatenate(frames)
    labels: dict[str, Any] = dict.fromkeys(LABEL_FIELDS)
    if follows_points:
        given = {name: x for name in LABEL_FIELDS if (x := getattr(last, name)) is not None}
        given.setdefault("ids", np.arange(len(last.points)))
        labels |= {name: np.tile(values, len(frames)) for name, values in given.items()}
    return dataclasses.replace(
        last,
        points=points,
        offsets=offsets_of(np.array(list(map(len, frames)))),
        ticks=last.ticks[0] + 1 + np.arange(len(frames)),
        bounds=extent(points),
        origin="forecast",
        **labels,
    )
