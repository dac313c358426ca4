"""What the stages that learn by gradient descent share."""

import abc
import dataclasses
import functools
from typing import Any

import jax
import optax
from jaxtyping import Array, PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax.training.stage import Stage


@dataclasses.dataclass(frozen=True)
class AdamLearner(abc.ABC):
    """A `Learner` that descends `loss`. Subclasses are frozen dataclasses of hashable settings."""

    learning_rate: float

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return optax.adam(self.learning_rate)

    @abc.abstractmethod
    def init(self, data: Any) -> Any:
        """The initial parameters."""

    @abc.abstractmethod
    def loss(self, params: Any, data: Any, key: PRNGKeyArray) -> Array:
        """The loss on a training batch that `key` draws."""

    @abc.abstractmethod
    def validate(self, params: Any, data: Any) -> dict[str, Array]:
        """The validation metrics, "loss" among them."""

    def update(
        self, params: Any, state: Any, data: Any, key: PRNGKeyArray
    ) -> tuple[Any, Any, Array]:
        value, gradient = jax.value_and_grad(self.loss)(params, data, key)
        change, state = self.optimizer.update(gradient, state, params)
        return optax.apply_updates(params, change), state, value

    def stage(self, name: str, settings: ConfigDict, data: Any, **options: Any) -> Stage:
        """The stage that trains from `init`, for as long as `settings` say."""
        params, state = _start(self, data)
        patience = settings.get("patience", 0)
        budget = settings.steps, settings.epoch_steps
        return Stage(name, self, params, state, data, *budget, patience=patience, **options)


@functools.partial(jax.jit, static_argnames="learner")
def _start(learner: AdamLearner, data: Any) -> tuple[Any, Any]:
    params = learner.init(data)
    return params, learner.optimizer.init(params)
