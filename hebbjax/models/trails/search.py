"""Earlier tracks that a point may be about to follow."""

import numpy as np
from jaxtyping import Float

from hebbjax.data import Recording
from hebbjax.data.tracking.geometry import length, log_length, nearest
from hebbjax.data.tracking.tracks import Tracks

_TRAILS = 8
_TRAIL_FEATURES = 17
# How much a difference in step counts, against one in position.
_STEP_WEIGHT = 1.5


def find_trails(
    tracks: Tracks,
    history: Recording,
    step: Float[np.ndarray, "points dim"],
    horizon: int,
) -> tuple[Float[np.ndarray, "points trails horizon dim"], Float[np.ndarray, "points trails _"]]:
    """Finds earlier steps like each point's last, in either direction, and what came after them.

    This one search covers a worker's own cycle, a follower's leader, and a route walked before.
    Returns the displacements along each trail, and features about the match; the first feature is 1
    where there is a trail at all.
    """
    here, current = tracks.points[tracks.current], tracks.current
    # Newest steps have no sequel, and each would be its own best match.
    starts = np.flatnonzero((tracks.last > np.arange(len(tracks.ages))) & (tracks.ages > 1))
    if not len(starts):
        shape = len(here), _TRAILS
        return np.zeros((*shape, horizon, history.dim)), np.zeros((*shape, _TRAIL_FEATURES))
    moves = tracks.points[starts + 1] - tracks.points[starts]
    middles, wanted = tracks.points[starts] + moves / 2, here + step / 2
    # Walking a step backward is the same search with the point's own step reversed.
    queries = np.stack(
        [np.hstack([wanted, _STEP_WEIGHT * step]), np.hstack([wanted, -_STEP_WEIGHT * step])],
        axis=1,
    )
    misfits, found = nearest(np.hstack([middles, _STEP_WEIGHT * moves]), queries, _TRAILS)
    best = np.argsort(misfits.reshape(len(here), -1), axis=1, kind="stable")[:, :_TRAILS]
    found, backward = np.take_along_axis(found.reshape(len(here), -1), best, 1), best >= _TRAILS
    direction, place = np.where(backward, -1, 1), starts[found] + backward
    move = direction[..., None] * moves[found]

    # The point is placed abreast of itself on the trail, and follows it at its own pace.
    abreast = np.sum((here[:, None] - tracks.points[place]) * move, axis=2)
    abreast /= length(move) ** 2 + 0.05
    pace = np.clip((length(step)[:, None] + 0.2) / (length(move) + 0.2), 0.6, 1.6)
    back = np.array([2, 4, 7])
    times = np.clip(abreast, -1, 2)[..., None] + pace[..., None] * np.r_[-back, 0 : horizon + 1]
    path = tracks.along(place, direction[..., None] * times)
    behind, start, trails = path[:, :, :3], path[:, :, 3], path[:, :, 4:] - path[:, :, 3:4]
    features = [
        np.ones(place.shape),
        direction,
        tracks.last[place] == current[:, None],
        tracks.ages[tracks.last[place]] == 0,
        np.log1p(np.where(backward, place - tracks.first[place], tracks.last[place] - place)),
        np.log1p(tracks.ages[place]) / 2,
        tracks.alike(history.owners, place),
        tracks.alike(history.types, place),
        log_length(start - here[:, None]),
        log_length(move - step[:, None]),
        log_length(move),
        log_length((start - behind[:, :, 0] - (here - tracks.ago(back[:1])[:, 0])[:, None]) / 2),
        *np.moveaxis(log_length(behind - tracks.ago(back)[:, None]), 2, 0),
        *(length(trails[:, :, min(ahead, horizon) - 1]) / ahead for ahead in (2, 5)),
    ]
    return trails, np.stack(features, axis=2)
