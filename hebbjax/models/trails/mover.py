"""The network that forecasts each point's displacement."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hebbjax.models.trails.motion import Motion

_KNOTS = 5
_SIDE_WIDTH = 32
_SCENE_WIDTH = 4


class Mover(nn.Module):
    """Blends going on at some share of the last step with following each trail.

    The blend and a free correction vary smoothly with the forecast step. The weights are shared by
    all points, and the points meet only through their `Motion`.
    """

    width: int = 96
    types: int = 0
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self,
        motion: Motion,
        scene: Float[Array, "points scene"],
        stretch: Float[Array, "points dim"],
        ahead: Int[Array, " steps"],
    ) -> Float[Array, "points steps dim"]:
        """Displacements in strides, along the map's axes.

        Args:
            scene: The `SceneSummary` of each point's scene.
            stretch: Factors for each point's own axes, undone afterward. Training draws them at
                random to mirror and rescale its examples.
            ahead: The forecast steps wanted, from 1.
        """
        points, trails, horizon, dim = motion.trails.shape
        drop = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))
        steps, neighbours = (
            motion.steps * stretch[:, None],
            motion.neighbours * stretch[:, None, None],
        )

        offsets = neighbours[:, :, 0]
        distances = _norm(offsets)
        pairs = [
            _squash(offsets),
            neighbours[:, :, 1:].reshape(points, -1, 2 * dim),
            jnp.log(0.1 + distances) / 2,
            motion.sides[..., None],
            jnp.broadcast_to(steps[:, :1], offsets.shape),
        ]
        pairs_seen = nn.relu(nn.Dense(_SIDE_WIDTH // 2)(jnp.concatenate(pairs, axis=2)))
        inputs = [
            steps.reshape(points, -1),
            _squash(motion.visited * stretch[:, None]).reshape(points, -1),
            motion.features,
            (pairs_seen / (1 + distances / 3)).mean(axis=1),
            nn.one_hot(motion.type - 1, self.types),
            scene,
        ]
        hidden = drop(nn.gelu(nn.Dense(self.width)(jnp.concatenate(inputs, axis=1))))

        by_step = jnp.asarray(_smooth_over_steps(horizon))[:, ahead - 1]
        match = (
            nn.Dense(_SIDE_WIDTH)(motion.trail_features) + nn.Dense(_SIDE_WIDTH)(hidden)[:, None]
        )
        trust = nn.Dense(_KNOTS)(nn.gelu(nn.Dense(_SIDE_WIDTH)(nn.gelu(match)))) - 2
        # The first of a trail's features is whether there is one.
        trust = jnp.where(motion.trail_features[..., :1] > 0, trust, -jnp.inf)
        shares = nn.softmax(jnp.pad(trust, ((0, 0), (0, 1), (0, 0))), axis=1) @ by_step

        hidden = drop(nn.gelu(nn.Dense(self.width)(hidden)))
        knots = nn.Dense((1 + dim) * _KNOTS, kernel_init=nn.initializers.zeros)(hidden)
        own = (knots.reshape(points, 1 + dim, _KNOTS) @ by_step).swapaxes(1, 2)
        pace = (0.1 + _norm(steps[:, :1]) + _norm(steps[:, :3]).mean(1, keepdims=True)) / 4
        velocity = nn.sigmoid(2 * own[..., :1] - 1) * steps[:, :1] + pace * own[..., 1:]
        going_on = velocity / stretch[:, None] * ahead[None, :, None]

        followed = motion.trails[:, :, ahead - 1]
        blend = sum(shares[:, i, :, None] * followed[:, i] for i in range(trails))
        blend += shares[:, trails, :, None] * going_on
        turned = [blend[..., i, None] * motion.axes[:, None, i] for i in range(dim)]
        return sum(turned[1:], turned[0])


class SceneSummary(nn.Module):
    """A few numbers from the scene's code and how it has changed.

    They are few, and often dropped in training, because a code is particular to its map.
    """

    @nn.compact
    def __call__(self, codes: Float[Array, "scenes 2 neurons"]) -> Float[Array, "scenes scene"]:
        now, earlier = codes[:, 0], codes[:, 1]
        inputs = jnp.concatenate([now, now - earlier], axis=1) / now.shape[1] ** 0.5
        summary = nn.tanh(nn.Dense(_SCENE_WIDTH, use_bias=False)(inputs))
        return nn.Dropout(0.5, (1,), deterministic=not self.has_rng("dropout"))(summary)


def _smooth_over_steps(horizon: int) -> Float[np.ndarray, "knots horizon"]:
    """Weights that spread a few values over all steps, more finely over the first ones."""
    knots, steps = np.linspace(0, np.log(horizon), _KNOTS), np.log(np.arange(1, horizon + 1))
    weights = np.exp(-2 * (knots[:, None] - steps) ** 2)
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _norm(vectors: Float[Array, "*n dim"]) -> Float[Array, "*n 1"]:
    return jnp.sqrt(jnp.sum(vectors**2, axis=-1, keepdims=True))


def _squash(vectors: Float[Array, "*n dim"]) -> Float[Array, "*n dim"]:
    return vectors / jnp.sqrt(4 + _norm(vectors) ** 2)
