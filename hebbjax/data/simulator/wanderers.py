"""Points that follow no route, so that a forecaster also learns when to expect little."""

import numpy as np
from jaxtyping import Float, Int

_LIFE_FRAMES = 1_000
_GROUND_PER_POINT = 150.0
_MOST_FOLLOWING = 0.7
_MOST_PERSISTENT_FRAMES, _LEAST_PERSISTENT_FRAMES = 100_000, 0.1


def wander(
    frames: int, count: int, seed: int
) -> tuple[Float[np.ndarray, "frames count 2"], Int[np.ndarray, "frames count"]]:
    """Positions and ids of random walks, from Brownian to nearly straight.

    Each walker has its own speed and persistence. Some curve, some are seen with noise, and some
    have company. After `_LIFE_FRAMES`, a new one takes its place.
    """
    rng = np.random.default_rng(seed)
    ages = np.arange(frames)[:, None] + rng.integers(_LIFE_FRAMES, size=count)
    ids = ages // _LIFE_FRAMES * count + np.arange(count)
    walkers = ids.max() + 1
    persistence = np.geomspace(_LEAST_PERSISTENT_FRAMES, _MOST_PERSISTENT_FRAMES, walkers)
    kept = np.exp(-1 / rng.permutation(persistence))
    speeds = rng.lognormal(-0.5, 0.4, walkers)
    turns = np.exp(1j * rng.normal(0, 0.06, walkers) * (rng.random(walkers) < 0.2))
    noise = speeds * rng.uniform(0, 0.4, walkers) * (rng.random(walkers) < 0.25)
    # Complex numbers, so that turning is a product.
    places = rng.uniform(0, np.sqrt(_GROUND_PER_POINT * count), (walkers, 2)) @ [1, 1j]
    steps = speeds * (rng.normal(size=(walkers, 2)) @ [1, 1j])
    seen = np.empty((frames, count), complex)
    for frame, live in enumerate(ids):
        kicks, errors = rng.normal(size=(2, count, 2)) @ [1, 1j]
        steps[live] *= kept[live] * turns[live]
        steps[live] += np.sqrt(1 - kept[live] ** 2) * speeds[live] * kicks
        places[live] += steps[live]
        seen[frame] = places[live] + noise[live] * errors
    for follower in np.flatnonzero(rng.random(count) < np.linspace(0, _MOST_FOLLOWING, count)):
        leader, spread = rng.integers(1 + follower // 3), 10 ** rng.uniform(-1.5, 0.5)
        seen[:, follower] = seen[:, leader] + spread * (rng.normal(size=2) @ [1, 1j])
        ids[:, follower] = ids[:, leader] - leader + follower
    return seen.view(float).reshape(frames, count, 2), ids
