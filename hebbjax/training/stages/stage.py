"""What a stage is built from, and what the training loop is given."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.models.model import Params
from hebbjax.training.stages.feeding import Feeder


class Setup(NamedTuple):
    """All that a stage's builder is given. It returns a `Stage`, or `Params` that need no training.

    Attributes:
        params: The results of the earlier stages.
        key: For the initial parameters and for validation.
        rule: The encoder's learning rule, unless it learns by gradient.
    """

    config: ConfigDict
    feeder: Feeder
    params: Params
    key: PRNGKeyArray
    rule: kernels.Rule | None = None


class Learner(Protocol):
    """A stage's pure functions. Learners that compare equal share their compiled code."""

    def update(
        self, params: PyTree, state: PyTree, data: PyTree, key: PRNGKeyArray
    ) -> tuple[PyTree, PyTree, Array]:
        """One step: the new parameters, the new optimiser state, and the training score."""

    def validate(self, params: PyTree, data: PyTree) -> dict[str, Array]:
        """The validation metrics, the stage's score among them."""


def first_state(learner: Learner, params: PyTree, state: PyTree, data: PyTree) -> PyTree:
    """`state` in the shapes and types of later steps. A rule may start a sum of floats at 0."""
    if not jax.tree.leaves(state):
        return state
    _, later, _ = jax.eval_shape(learner.update, params, state, data, jax.random.key(0))
    return jax.tree.map(lambda x, like: np.full(like.shape, x, like.dtype), state, later)


@dataclasses.dataclass(frozen=True)
class Stage:
    """One thing to train.

    Attributes:
        params: The initial parameters.
        optimizer_state: Whatever else the learner carries from step to step.
        data: The learner's arrays, passed as arguments so as not to be compiled in.
        epoch_steps: Steps between validations. They run as one compiled loop.
        score: What the stage minimises.
        keep_best: Whether the result is the epoch with the best validation score, or the last.
        patience: Stop after this many epochs that gain under 1% together; 0 never stops early.
        stream: For data too large to hold, gives each epoch's `data`, always in the same shapes.
        is_joint: Whether `params` holds several stages' parameters by name.
    """

    name: str
    learner: Learner
    params: PyTree
    optimizer_state: PyTree
    data: PyTree
    steps: int
    epoch_steps: int
    score: str = "loss"
    keep_best: bool = True
    patience: int = 0
    stream: Callable[[int], PyTree] | None = None
    is_joint: bool = False
