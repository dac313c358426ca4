"""How the two win predictors learn."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.models import win_network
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

    def init(self, data: WinData) -> Any:
        return jnp.zeros(data.train.x.shape[1])

    def loss(self, params: Any, data: WinData, key: PRNGKeyArray) -> Array:
        penalty = 0.5 * self.prior_games / data.games * jnp.sum(params**2)
        return _log_loss(duel_logits, params, data.train.draw(self.batch_size, key)) + penalty

    def validate(self, params: Any, data: WinData) -> dict[str, Array]:
        return {"loss": _log_loss(duel_logits, params, data.held_out)}


@dataclasses.dataclass(frozen=True)
class BackpropLearner:
    """The write-up's loop: forward, backward, and a plain gradient step. It has batches of 1."""

    learning_rate: float
    batch_size: int

    def update(
        self, params: Any, state: Any, data: WinData, key: PRNGKeyArray
    ) -> tuple[Any, Any, Array]:
        def one_sample(x: Array, y: Array) -> tuple[Any, Array]:
            seen = win_network.forward(params, x)
            errors = win_network.backward(params, x, y, seen)
            return errors.gradients, win_network.cost(seen.y_hat, y)

        gradients, costs = jax.vmap(one_sample)(*data.train.draw(self.batch_size, key))
        params = jax.tree.map(lambda p, g: p - self.learning_rate * g.mean(0), params, gradients)
        return params, state, costs.mean()

    def validate(self, params: Any, data: WinData) -> dict[str, Array]:
        y_hat = jax.nn.sigmoid(paper_logits(params, data.held_out.x))
        return {
            "cost": win_network.cost(y_hat, data.held_out.won).mean(),
            "loss": _log_loss(paper_logits, params, data.held_out),
        }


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


def _log_loss(logits: Any, params: Any, samples: Samples) -> Float[Array, ""]:
    return optax.sigmoid_binary_cross_entropy(logits(params, samples.x), samples.won).mean()
