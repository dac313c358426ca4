"""The small network that blends a point's own course, its neighbours' and the recalled paths."""

import functools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PyTree
from ml_collections import ConfigDict

from hebbjax.kernels import short_sum
from hebbjax.models.forecaster.motion import RECENT_STEPS, Motion, describe, length, log_length
from hebbjax.models.forecaster.scene import Scene, Settings

FUTURES = 20

_ITEM_WIDTH = 32
# Before training, a recalled path or a neighbour weighs about a seventh of the point's own course.
_DISTRUST, _LARGEST_LOGIT = 2.0, 20.0
_FIRST_MOMENTUM = 0.7


class Outlook(NamedTuple):
    """The best single path of each point, several others that it may take, and how likely each is.

    The network gives mean steps until each lag, and `forecast` displacements at every step.
    """

    path: Float[Array, "points steps dim"]
    futures: Float[Array, "points futures steps dim"]
    logits: Float[Array, "points futures"]


class Blender(nn.Module):
    """Its weights are shared by all points, which meet only through their `Motion`."""

    settings: Settings
    width: int
    dropout: float = 0.0

    @nn.compact
    def __call__(self, motion: Motion, is_reversed: Bool[Array, " points"]) -> Outlook:
        """Training also shows it recordings played backward, and says which those are."""
        points, _, lags, dim = motion.paths.shape
        drop = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))
        turns = 3 * _squash(motion.steps[:, :3] - motion.steps[:, 1:4], 0.3)
        track = _squash(motion.steps, 3.0), turns, motion.features, is_reversed[:, None]
        own = nn.relu(nn.Dense(self.width)(_side_by_side(1, *track)))
        flock, crowd = self._attend_to_neighbours(motion, own)
        paths, trust, recollection = self._attend_to_paths(motion, own)

        hidden = drop(nn.relu(nn.Dense(self.width)(_side_by_side(1, own, crowd, recollection))))
        hidden += drop(nn.relu(nn.Dense(self.width)(hidden)))
        by_lag = nn.Dense(lags * (dim + 4), kernel_init=nn.initializers.zeros)(hidden)
        correction, *gains = jnp.split(by_lag.reshape(points, lags, -1), dim + np.arange(4), 2)
        course = (
            (_FIRST_MOMENTUM + gains[0]) * motion.steps[:, :1]
            + gains[1] * motion.steps[:, RECENT_STEPS, None]
            + (1 + gains[2]) * flock[:, None]
        )
        shares = _odds(trust + gains[3].mT - _DISTRUST) * (motion.path_counts > 0)
        recalled = short_sum(shares[..., None] * paths, 1)
        path = (course + recalled) / (1 + short_sum(shares, 1))[..., None] + 0.3 * correction
        return Outlook(path, *self._futures(hidden, jax.lax.stop_gradient(path)))

    def _attend_to_neighbours(self, motion: Motion, own: Array) -> tuple[Array, Array]:
        """How the neighbours' steps differ from the point's, and a summary of them."""
        offsets, steps = motion.neighbours[:, :, 0], motion.neighbours[:, :, 1]
        gaps = log_length(length(jnp.stack([offsets, steps - motion.steps[:, :1]], axis=2)))
        vectors = _squash(offsets, 3.0) / 2, _squash(motion.neighbours[:, :, 1:])
        hidden = self._encode_items(own, *vectors, gaps, motion.neighbour_features)
        salience, trust = jnp.split(nn.Dense(2)(hidden), 2, axis=2)
        is_there = motion.neighbour_features[..., :1]
        differences = _squash(steps, 4.0) - motion.steps[:, :1]
        flock = _weighted_mean(differences, _odds(trust - _DISTRUST) * is_there)
        return flock, short_sum(hidden * nn.sigmoid(salience) * is_there, 1) / 2

    def _attend_to_paths(self, motion: Motion, own: Array) -> tuple[Array, Array, Array]:
        """The recalled paths fitted to the point, its trust in each at each lag, and a summary."""
        lags = self.settings.lags
        shown = np.linspace(0, len(lags) - 1, 5).round().astype(int)
        hidden = self._encode_items(
            own,
            _squash(motion.mismatches),
            _squash(motion.paths[:, :, shown]),
            log_length(length(motion.mismatches)),
            jnp.log1p(motion.path_counts[..., shown[::2]]) / 2,
            motion.path_features,
        )
        salience, haste, merging, trust = jnp.split(nn.Dense(3 + len(lags))(hidden), [1, 2, 3], 2)
        # A point may follow a path faster or slower, and beside it or on it.
        onto = nn.sigmoid(merging - 1)[..., None] * _squash(motion.mismatches[:, :, :1])
        paths = (1 + jnp.tanh(haste) / 2)[..., None] * motion.paths
        weights = _odds(salience) * (motion.path_counts[..., :1] > 0)
        return paths + onto / lags[None, None, :, None], trust, _weighted_mean(hidden, weights)

    def _encode_items(self, own: Array, *inputs: Array) -> Array:
        hidden = nn.Dense(_ITEM_WIDTH)(_side_by_side(2, *inputs))
        return nn.relu(nn.Dense(_ITEM_WIDTH)(nn.relu(hidden + nn.Dense(_ITEM_WIDTH)(own)[:, None])))

    def _futures(self, hidden: Array, path: Array) -> tuple[Array, Array]:
        """Each departs from the single path along a smooth curve."""
        dim, time = path.shape[2], self.settings.lags / self.settings.horizon
        curves = np.sqrt(time) * [0.3 + 0 * time, 0.2 * time - 0.1, 0.3 * time * (time - 1) + 0.05]
        heads = nn.Dense(FUTURES * (len(curves) * dim + 1))(nn.relu(nn.Dense(self.width)(hidden)))
        *amounts, logits = jnp.split(
            heads.reshape(len(path), FUTURES, 1, -1), dim * np.arange(1, len(curves) + 1), axis=3
        )
        terms = zip(amounts, curves.astype(np.float32)[:, None, None, :, None], strict=True)
        return sum((amount * curve for amount, curve in terms), path[:, None]), logits[:, :, 0, 0]


def build_blender(config: ConfigDict, dim: int) -> Blender:
    return Blender(Settings.of(config, dim), config.forecaster.width, config.forecaster.dropout)


@functools.partial(jax.jit, static_argnames=("blender", "with_futures"))
def forecast(
    blender: Blender,
    params: PyTree,
    scene: Scene,
    ids_are_true: Bool[ArrayLike, ""] = False,
    with_futures: bool = False,
) -> Outlook:
    """Each point's displacement at every step to the horizon, in the scene's own axes and unit."""
    settings, motion = blender.settings, describe(blender.settings, scene, ids_are_true)
    outlook: PyTree = blender.apply(params, motion, jnp.zeros(len(motion.pace), bool))
    path, futures, logits = outlook
    kept, steps = FUTURES * with_futures, np.arange(1, settings.horizon + 1)
    between = np.stack([np.interp(steps, settings.lags, row) for row in np.diag(settings.lags)])
    paths = jnp.concatenate([path[:, None], futures[:, :kept]], axis=1)
    # TF32 would round a forecast to three digits.
    moves = jnp.einsum(
        "pfli,pij,ls->pfsj", paths, motion.axes, between.astype(np.float32), precision="highest"
    )
    moves *= scene.step_histogram.any()  # Until anything has moved, there is no unit to move in.
    return Outlook(moves[:, 0], moves[:, 1:], logits[:, :kept])


def _side_by_side(leading_axes: int, *arrays: Array) -> Array:
    flat = [array.reshape(*array.shape[:leading_axes], -1) for array in arrays]
    return jnp.concatenate(flat, axis=leading_axes, dtype=jnp.float32)


def _squash(vectors: Float[Array, "*n dim"], radius: float = 2.0) -> Float[Array, "*n dim"]:
    """Leaves short vectors as they are, and keeps long ones within `radius`."""
    return vectors * jax.lax.rsqrt(1 + (length(vectors)[..., None] / radius) ** 2)


def _odds(logits: Array) -> Array:
    return jnp.exp(jnp.minimum(logits, _LARGEST_LOGIT))


def _weighted_mean(values: Array, weights: Array) -> Array:
    """The mean over items, beside a zero of weight 1, so that there need be none."""
    return short_sum(values * weights, 1) / (1 + short_sum(weights, 1))
