"""A histogram and damped constant velocity, scored under the paper's protocol."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.data.stored import Stored
from hebbjax.data.windows import spread, spread_selections
from hebbjax.evaluation import baselines
from hebbjax.evaluation.codes import MOST_FRAMES, drawing_loss
from hebbjax.evaluation.histogram import Histogram
from hebbjax.evaluation.metrics import set_errors
from hebbjax.models.model import PointSets

_TUNING_WINDOWS = 6


def histogram_loss(recordings: Sequence[Stored], size: int, space: Space) -> float:
    """The loss of drawing frames from their counts on a grid of `size` cells."""
    parts = list(spread_selections(recordings, MOST_FRAMES))
    grid = Histogram.fit(parts, size)
    return drawing_loss(parts, np.concatenate(list(map(grid.encode, parts))), grid.decode, space)


def damped_loss(
    past: Recording, truth: PointSets, space: Space, damping: float
) -> Float[np.ndarray, " frames"]:
    """The loss on every frame after the first: one step ahead while observing, and then on."""
    *earlier, last = zip(
        past.frames(),
        baselines.last_steps(past, np.arange(len(past)), space.stride).values(),
        strict=True,
    )
    observed = [baselines.go_on(*frame, 1, damping)[0] for frame in earlier]
    forecast = [*observed, *baselines.go_on(*last, len(truth), damping)]
    return set_errors(forecast, past.frames(1) + truth, space)["loss"]


def best_damping(windows: Sequence[tuple[Recording, PointSets]], space: Space) -> float:
    chosen = [windows[number] for number in spread(np.arange(len(windows)), _TUNING_WINDOWS)]

    def loss(damping: float) -> float:
        return np.nansum([damped_loss(past, truth, space, damping) for past, truth in chosen])

    return min(baselines.DAMPINGS, key=loss)
