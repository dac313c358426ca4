"""What the network is told about each point: its track, its neighbours, and what is recalled.

Vectors are in the point's own axes, with its heading first and about its speed as the unit. So
nothing depends on the unit of length, on where the point is or, in the plane, on the map's facing.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from hebbjax.kernels import short_sum
from hebbjax.kernels.memory import Matches, nearest
from hebbjax.models.forecaster.scene import LEAST_PAST, Scene, Settings

RECENT_STEPS = 7
_NEIGHBOURS, _RECALLED_BACKWARD = 6, 3
_LEAST_PACE, _MOST_PACE = 0.3, 4.0
_OLDEST_NEURON = 300


class Motion(NamedTuple):
    """One row for each point of the last frame.

    Attributes:
        axes: The point's own unit vectors, as rows.
        pace: Their length in strides.
        steps: Its last steps, newest first, then its mean step over 3, 7, 12 and all frames.
        neighbours: For each of the nearest points, its offset, last step and mean step.
        mismatches: How each recalled neuron's position and two steps differ from the point's.
        paths: Each recalled neuron's mean step until each lag.
        path_counts: How many observations each of those is from.
        features, neighbour_features, path_features: Numbers that have no direction.
    """

    axes: Float[Array, "points dim dim"]
    pace: Float[Array, " points"]
    steps: Float[Array, "points 11 dim"]
    features: Float[Array, "points features"]
    neighbours: Float[Array, "points neighbours 3 dim"]
    neighbour_features: Float[Array, "points neighbours 3"]
    mismatches: Float[Array, "points recalled 3 dim"]
    paths: Float[Array, "points recalled lags dim"]
    path_counts: Float[Array, "points recalled lags"]
    path_features: Float[Array, "points recalled path_features"]


@functools.partial(jax.jit, static_argnames="settings")
def describe(settings: Settings, scene: Scene, ids_are_true: Bool[ArrayLike, ""]) -> Motion:
    """The network's inputs. `ids_are_true` tells it how far to trust the tracks."""
    tracks, stride = scene.tracks, scene.stride
    past, here, known = tracks.positions, tracks.positions[:, 0], tracks.lengths[:, None] - 1
    spans = np.array([3, RECENT_STEPS, LEAST_PAST, past.shape[1] - 1], np.int32)
    means = (here[:, None] - past[:, spans]) / jnp.clip(known, 1, spans[None])[..., None]
    steps = past[:, :RECENT_STEPS] - past[:, 1 : RECENT_STEPS + 1]

    others, gaps = (x[:, 1:] for x in nearest(here, here, tracks.lengths > 0, 1 + _NEIGHBOURS))
    is_there = gaps[..., None] < jnp.inf
    neighbours = jnp.stack([here[others] - here[:, None], steps[others, 0], means[others, 0]], 2)
    neighbours = jnp.where(is_there[..., None], neighbours, 0)
    alike = short_sum(tracks.labels[others] * tracks.labels[:, None])
    neighbour_features = jnp.stack([jnp.ones_like(alike), alike, known[others, 0] > 0], axis=2)

    squares = length(steps[:, :3] / stride) ** 2
    pace = jnp.sqrt(_LEAST_PACE**2 + (squares[:, 0] + squares.mean(axis=1)) / 2)
    unit = pace * stride
    # A point that stands still faces its nearest neighbour.
    heading = steps[:, 0] + 0.3 * means[:, 0] + 1e-3 * stride * _direction(neighbours[:, 0, 0])
    axes = _axes_along(heading)

    def local(vectors: Array) -> Array:
        rows = jnp.expand_dims(axes / unit[:, None, None], range(1, vectors.ndim - 1))
        return short_sum(rows * vectors[..., None, :])

    steps = local(jnp.concatenate([steps, means], axis=1))
    walked = jnp.cumsum(length(steps[:, :RECENT_STEPS]), axis=1)[:, spans[:2] - 1]
    features = [
        known >= np.array([[1, 2, 4, RECENT_STEPS, LEAST_PAST]]),
        jnp.full(known.shape, ids_are_true),
        jnp.full(known.shape, log_length(scene.resolution)),
        jnp.log(jnp.minimum(pace, _MOST_PACE))[:, None],
        log_length(length(steps[:, :1])),
        log_length(length(steps[:, :4] - steps[:, 1:5])),
        length(steps[:, RECENT_STEPS:][:, :2]) * spans[None, :2] / (walked + 0.1),
    ]
    mismatches, paths, path_counts, path_features = _recall(settings, scene, unit)
    return Motion(
        axes=axes * unit[:, None, None],
        pace=pace,
        steps=steps,
        features=jnp.concatenate(features, axis=1, dtype=jnp.float32),
        neighbours=local(neighbours),
        neighbour_features=jnp.where(is_there, neighbour_features, 0),
        mismatches=local(mismatches),
        paths=local(paths),
        path_counts=path_counts,
        path_features=path_features,
    )


def length(vectors: Float[Array, "*n dim"]) -> Float[Array, "*n"]:
    return jnp.sqrt(short_sum(vectors**2))


def log_length(lengths: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """On a scale that suits a network's input."""
    return jnp.log(0.03 + lengths) / 2


def _recall(settings: Settings, scene: Scene, unit: Float[Array, " points"]) -> list[Array]:
    """The last four fields of `Motion`, in the scene's axes.

    A route may also be walked the other way, so neurons with the opposite step are asked where
    their points came from.
    """
    tracks, memory, dim, lags = scene.tracks, scene.memory, settings.dim, settings.lags
    own, flip = tracks.inputs, np.repeat(np.float32([[1, -1]]), dim, axis=1)
    keys = scene.keys(own)[:, : 2 * dim] * flip, scene.keys(memory.weights)[:, : 2 * dim]
    backward = nearest(*keys, memory.counts > 0, _RECALLED_BACKWARD)
    neurons, distances = Matches(*map(jnp.hstack, zip(tracks.recalled, backward, strict=True)))
    is_backward = np.arange(neurons.shape[1], dtype=np.int32)[None] >= tracks.recalled[0].shape[1]
    signs = np.where(is_backward, np.float32(-1), np.float32(1))

    def outputs(backward: np.ndarray, slots: np.ndarray) -> tuple[Array, Array]:
        halves = 2 * neurons + backward.astype(np.int32)
        means = memory.outputs.reshape(-1, len(lags), dim + 1)[:, slots]
        return means[halves], memory.output_counts.reshape(-1, len(lags))[:, slots][halves]

    means, counts = outputs(is_backward, np.arange(len(lags)))
    weights, checked = memory.weights[neurons], np.minimum([2, 4, 6], len(lags) - 1)
    theirs = weights[..., : 3 * dim].reshape(*neurons.shape, 3, dim)
    turned = np.stack([np.ones_like(signs), signs, signs], axis=2)[..., None]
    mismatches = turned * theirs - own[:, None, : 3 * dim].reshape(-1, 1, 3, dim)

    # Whether the neuron's points came the way that this one did.
    origins, origin_counts = outputs(~is_backward, checked)
    came = tracks.positions[:, lags[checked]] - tracks.positions[:, :1]
    is_checked = (origin_counts > 0) & (tracks.lengths[:, None, None] > lags[None, None, checked])
    scales = unit[:, None, None] * lags[None, None]
    detours = length(origins[..., :dim] - came[:, None]) / scales[..., checked]
    deviations = jnp.sqrt(jnp.maximum(means[..., dim] - length(means[..., :dim]) ** 2, 0)) / scales
    by_neuron = [
        jnp.broadcast_to(signs, neurons.shape),
        log_length(jnp.sqrt(distances)),
        jnp.log1p(memory.counts[neurons]) / 2,
        jnp.log1p(jnp.minimum(memory.ages[neurons], _OLDEST_NEURON)) / 3,
        short_sum(weights[..., 3 * dim :] * tracks.labels[:, None]),
        (neurons[..., None] == tracks.winners[:, None, 1:4, 0]).any(axis=2),
        is_checked[..., 1],
    ]
    by_lag = [
        log_length(deviations[..., [0, len(lags) // 2, -1]]),
        jnp.where(is_checked, log_length(detours), 0),
    ]
    features = jnp.concatenate([jnp.stack(by_neuron, axis=2), *by_lag], axis=2, dtype=jnp.float32)
    fields = mismatches, means[..., :dim] / lags[None, None, :, None], counts, features
    is_found = distances < jnp.inf
    return [jnp.where(jnp.expand_dims(is_found, range(2, x.ndim)), x, 0) for x in fields]


def _direction(vectors: Float[Array, "points dim"]) -> Float[Array, "points dim"]:
    return vectors / (length(vectors)[:, None] + 1e-30)


def _axes_along(heading: Float[Array, "points dim"]) -> Float[Array, "points dim dim"]:
    """Orthogonal axes of which the first is `heading`: a Householder reflection."""
    identity = jnp.eye(heading.shape[1], dtype=jnp.float32)
    sign = jnp.where(heading[:, :1] < 0, jnp.float32(-1), 1)
    normal = _direction(_direction(heading) + sign * identity[:1])
    return sign[..., None] * (2 * normal[:, :, None] * normal[:, None] - identity[None])
