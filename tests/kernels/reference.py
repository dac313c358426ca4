"""What the kernels must give: `equations.forward` in float64, and dense sums over its results."""

import functools

import jax
import numpy as np

from hebbjax.kernels import equations


@functools.partial(jax.jit, static_argnums=(2, 3))
def _forward(weights, points, k, by):
    return list(equations.forward(weights, points, k, by))


def forward(weights, points, k, by="distance"):
    with jax.enable_x64():
        exact = jax.tree.map(lambda x: np.asarray(x, np.float64), (list(weights), points))
        return jax.device_get(_forward(*exact, k, by))


def encode(weights, points, mask, k, by="distance"):
    return forward(weights, np.where(mask[..., None], points, 0), k, by)[-1].outputs.max(axis=1)


def hebbian_step(weights, points, mask, k, learning_rate, use_activity=True, by="distance"):
    x = np.where(mask[..., None], points, 0)
    sizes, updated, activity = np.maximum(mask.sum(axis=1, keepdims=True), 1), [], []
    for w, (_, distances, _, outputs) in zip(weights, forward(weights, x, k, by), strict=True):
        p = (outputs > 0).sum(axis=1) / sizes
        gain = np.sign(k / len(w) - p) if use_activity else np.ones_like(p)
        nearest = np.where(mask[..., None], distances, np.inf).argmin(axis=1)
        pulls = (gain / sizes)[..., None] * (np.take_along_axis(x, nearest[..., None], 1) - w)
        occupied = mask.any(axis=1)
        updated.append(w + learning_rate * pulls[occupied].sum(axis=0) / max(1, occupied.sum()))
        activity.append(p)
        x = outputs
    return updated, activity


def chamfer_per_point(a, b):
    if not len(b):
        return np.zeros(len(a))
    size = np.abs(np.asarray(a, np.float64)[:, None] - np.asarray(b, np.float64)[None])
    return np.where(size < 1, 0.5 * size**2, size - 0.5).sum(axis=2).min(axis=1)


def chamfer(a, b):
    if not (len(a) and len(b)):
        return 0.0
    return chamfer_per_point(a, b).mean() + chamfer_per_point(b, a).mean()
