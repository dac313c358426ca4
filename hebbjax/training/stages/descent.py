"""What the stages that learn by gradient descent share."""

import abc
import dataclasses
import functools
from collections.abc import Callable

import jax
import optax
from jaxtyping import Array, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax.training.stages.stage import Stage


@dataclasses.dataclass(frozen=True)
class AdamLearner(abc.ABC):
    """A `Learner` that descends `loss`. Subclasses are frozen dataclasses of hashable settings."""

    learning_rate: float

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return optax.adam(self.learning_rate)

    @abc.abstractmethod
    def init(self, data: PyTree) -> PyTree:
        """The initial parameters."""

    @abc.abstractmethod
    def loss(self, params: PyTree, data: PyTree, key: PRNGKeyArray) -> Array:
        """The loss on a training batch that `key` draws."""

    @abc.abstractmethod
    def validate(self, params: PyTree, data: PyTree) -> dict[str, Array]:
        """The validation metrics, "loss" among them."""

    def update(
        self, params: PyTree, state: PyTree, data: PyTree, key: PRNGKeyArray
    ) -> tuple[PyTree, PyTree, Array]:
        value, gradient = jax.value_and_grad(self.loss)(params, data, key)
        change, state = self.optimizer.update(gradient, state, params)
        return optax.apply_updates(params, change), state, value

    def stage(
        self,
        name: str,
        settings: ConfigDict,
        data: PyTree,
        stream: Callable[[int], PyTree] | None = None,
        keep_best: bool = True,
    ) -> Stage:
        """The stage that trains from `init`, for as long as `settings` say."""
        params, state = _start(self, data)
        budget = settings.steps, settings.epoch_steps
        patience = settings.get("patience", 0)
        return Stage(name, self, params, state, data, *budget, "loss", keep_best, patience, stream)


@functools.partial(jax.jit, static_argnames="learner")
def _start(learner: AdamLearner, data: PyTree) -> tuple[PyTree, PyTree]:
    params = learner.init(data)
    return params, learner.optimizer.init(params)
