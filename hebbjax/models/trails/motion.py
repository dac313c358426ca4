"""What the forecaster knows about each point, worked out from the history on the host.

Lengths are in strides, and vectors are in each point's own axes, with its heading first. Nothing
here depends on where the point is or, in the plane, on which way the map faces.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.data.tracking.geometry import FAR, length, log_length, nearest
from hebbjax.data.tracking.tracks import Tracks
from hebbjax.models.trails.search import find_trails

# A crowded scene costs more a frame and offers more trails a frame, so it gets less history: 500
# frames of 80 points, or 20 frames of 400.
_MOST_SQUARED_COUNTS = 3_200_000
_LEAST_HISTORY_FRAMES = 8
_LAGS = np.array([0, 1, 2, 3, 4, 5, 6, 10, 24])
_NEIGHBOURS = 6
_SETTLED_FRAMES = 8
_VISITED_POINTS = 12


class Motion(NamedTuple):
    """One row for each point of the last frame. The arrays are NumPy's or JAX's.

    Attributes:
        axes: The point's own axes, as rows.
        steps: Its last six steps, newest first, then its mean step over 10 and 24 frames.
        visited: From where its course leads, the way to where points have lately been.
        features: Numbers about its track and how crowded it is.
        type: 1 + its index in `Space.type_names`, or 0 if unknown.
        neighbours: For each of the nearest points, its offset, last step and mean step.
        sides: Whether each neighbour has the same owner: 1, -1, or 0 if unknown.
        trails: Where it would go if it followed each of the most similar earlier tracks.
        trail_features: How well each of those matches.
    """

    axes: Float[Any, "points dim dim"]
    steps: Float[Any, "points 8 dim"]
    visited: Float[Any, "points 2 dim"]
    features: Float[Any, "points features"]
    type: Int[Any, " points"]
    neighbours: Float[Any, "points neighbours 3 dim"]
    sides: Float[Any, "points neighbours"]
    trails: Float[Any, "points trails horizon dim"]
    trail_features: Float[Any, "points trails trail_features"]


def recent(history: Recording) -> Recording:
    """As much of the history as the forecaster reads."""
    fits = np.cumsum(history.counts[::-1] ** 2)[::-1] <= _MOST_SQUARED_COUNTS
    fits[-_LEAST_HISTORY_FRAMES:] = True
    return history if fits.all() else history.select(fits)


def describe_motion(
    history: Recording, space: Space, horizon: int, *, ids_are_true: bool
) -> Motion:
    """Describes the points of the last frame. There must be some, with true or linked ids."""
    tracks = Tracks.of(history, space.stride)
    here, known = tracks.points[tracks.current], tracks.current - tracks.first[tracks.current]
    past = tracks.ago(_LAGS)
    means = (here[:, None] - past[:, 1:]) / np.clip(known[:, None], 1, _LAGS[1:])[..., None]
    steps = np.concatenate([past[:, :6] - past[:, 1:7], means[:, 6:]], axis=1)

    distances, closest = nearest(here, here, 1 + _VISITED_POINTS)
    others = closest[:, 1 : 1 + _NEIGHBOURS]
    offsets = here[others] - here[:, None]
    offsets[distances[:, 1 : 1 + _NEIGHBOURS] == FAR] = FAR
    neighbours = np.stack([offsets, steps[others, 0], means[others, 2]], axis=2)

    ahead = here[:, None] + means[:, 1, None] * np.array([[0], [2], [5]])
    settled = tracks.points[tracks.ages >= min(_SETTLED_FRAMES, tracks.ages.max())]
    visited_distances, visited_rows = nearest(settled, ahead, _VISITED_POINTS)
    visited = (settled[visited_rows].mean(axis=2) - ahead)[:, 1:]

    walked = np.cumsum(length(steps[:, :6]), axis=1)
    features = [
        known[:, None] > [0, 2, 5],
        np.full((len(here), 1), ids_are_true),
        (length(means[:, :6]) * np.arange(1, 7) / (walked + 0.1))[:, [1, 3, 5]],
        log_length(np.diff(steps[:, :4], axis=1)),
        log_length(steps[:, :1]),
        np.log1p(np.exp(-((distances[:, 1:, None] / [1, 3, 9]) ** 2)).sum(axis=1)),
        np.log1p(np.minimum(visited_distances[..., 2], 50)),
    ]
    trails, trail_features = find_trails(tracks, history, steps[:, 0], horizon)
    axes = _own_axes(steps[:, 0] + 0.15 * means[:, 2] + 1e-3 * offsets[:, 0] / FAR)

    def local(vectors: np.ndarray) -> np.ndarray:
        turned = vectors.reshape(len(here), -1, history.dim) @ axes.swapaxes(1, 2)
        return turned.reshape(vectors.shape).astype(np.float32)

    return Motion(
        axes=axes.astype(np.float32),
        steps=local(steps),
        visited=local(visited),
        features=np.concatenate(features, axis=1, dtype=np.float32),
        type=_type_indices(history, space),
        neighbours=local(neighbours),
        sides=tracks.alike(history.owners, tracks.current[others]).astype(np.float32),
        trails=local(trails),
        trail_features=trail_features.astype(np.float32),
    )


def _own_axes(heading: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points dim dim"]:
    """Orthogonal axes of which the first is `heading`: a Householder reflection."""
    identity = np.eye(heading.shape[1])
    sign = np.where(heading[:, :1] < 0, -1, 1)
    normal = heading / (length(heading)[:, None] + 1e-30) + sign * identity[0]
    normal /= length(normal)[:, None]
    return sign[..., None] * (2 * normal[:, :, None] * normal[:, None] - identity)


def _type_indices(history: Recording, space: Space) -> Int[np.ndarray, " points"]:
    if history.types is None:
        return np.zeros(history.counts[-1], np.int32)
    known = {name: index for index, name in enumerate(space.type_names, 1)}
    indices = np.array([known.get(name, 0) for name in history.type_names], np.int32)
    return indices[history.types[history.rows(len(history) - 1)]]
