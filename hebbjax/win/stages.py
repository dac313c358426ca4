"""How the two win predictors learn."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.models import win_network
from hebbjax.models.win_network import Params
from hebbjax.training.stages.descent import AdamLearner
from hebbjax.training.stages.stage import Stage
from hebbjax.win.model import duel_logits, paper_logits


class Samples(NamedTuple):
    """Scaled inputs, and whether the side that they describe went on to win."""

    x: Float[Array, "samples inputs"]
    won: Float[Array, " samples"]

    def draw(self, count: int, key: PRNGKeyArray) -> Samples:
        rows = kernels.across_devices(jax.random.randint(key, (count,), 0, len(self.won)))
        return Samples(self.x[rows], self.won[rows])

    def log_loss(self, logits: Float[Array, " samples"]) -> Float[Array, ""]:
        return optax.sigmoid_binary_cross_entropy(logits, self.won).mean()


class WinData(NamedTuple):
    train: Samples
    held_out: Samples
    games: int


@dataclasses.dataclass(frozen=True)
class DuelLearner(AdamLearner):
    """Log loss, with a Gaussian prior that counts for as much as `prior_games` games.

    A game's samples share one outcome, so it is the number of games that outweighs the prior.
    """

    steps: int
    batch_size: int
    prior_games: float

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return optax.adam(optax.cosine_decay_schedule(self.learning_rate, max(1, self.steps)))

    def init(self, data: WinData) -> Array:
        return jnp.zeros(data.train.x.shape[1])

    def loss(self, params: Array, data: WinData, key: PRNGKeyArray) -> Array:
        penalty = 0.5 * self.prior_games / data.games * jnp.sum(params**2)
        batch = data.train.draw(self.batch_size, key)
        return batch.log_loss(duel_logits(params, batch.x)) + penalty

    def validate(self, params: Array, data: WinData) -> dict[str, Array]:
        return {"loss": data.held_out.log_loss(duel_logits(params, data.held_out.x))}


@dataclasses.dataclass(frozen=True)
class BackpropLearner:
    """The write-up's loop: forward, backward, and a plain gradient step. It has batches of 1."""

    learning_rate: float
    batch_size: int

    def update(
        self, params: Params, state: tuple[()], data: WinData, key: PRNGKeyArray
    ) -> tuple[Params, tuple[()], Array]:
        def one_sample(x: Array, y: Array) -> tuple[Params, Array]:
            forward = win_network.forward(params, x)
            backward = win_network.backward(params, x, y, forward)
            return backward.gradients, win_network.cost(forward.y_hat, y)

        gradients, costs = jax.vmap(one_sample)(*data.train.draw(self.batch_size, key))
        params = jax.tree.map(lambda p, g: p - self.learning_rate * g.mean(0), params, gradients)
        return params, state, costs.mean()

    def validate(self, params: Params, data: WinData) -> dict[str, Array]:
        logits = paper_logits(params, data.held_out.x)
        costs = win_network.cost(jax.nn.sigmoid(logits), data.held_out.won)
        return {"cost": costs.mean(), "loss": data.held_out.log_loss(logits)}


def win_stage(config: ConfigDict, data: WinData, key: PRNGKeyArray) -> Stage:
    """The last epoch is kept, so the held-out games choose nothing and can still be a test."""
    settings = config.win
    if config.model == "win":
        options = settings.steps, settings.batch_size, settings.prior_games
        learner = DuelLearner(settings.learning_rate, *options)
        return learner.stage("win", settings, data, keep_best=False)
    return Stage(
        name="win",
        learner=BackpropLearner(settings.learning_rate, settings.batch_size),
        params=win_network.init(key=key),
        optimizer_state=(),
        data=data,
        steps=settings.steps,
        epoch_steps=settings.epoch_steps,
        score="cost",
        keep_best=False,
    )
