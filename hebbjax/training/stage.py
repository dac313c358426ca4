"""What the training loop is given."""

import dataclasses
from collections.abc import Callable
from typing import Any, Protocol

from jaxtyping import Array, PRNGKeyArray


class Learner(Protocol):
    """A stage's pure functions. Learners that compare equal share their compiled code."""

    def update(
        self, params: Any, state: Any, data: Any, key: PRNGKeyArray
    ) -> tuple[Any, Any, Array]:
        """One step: the new parameters, the new optimiser state, and the training score."""

    def validate(self, params: Any, data: Any) -> dict[str, Array]:
        """The validation metrics, the stage's score among them."""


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
    """

    name: str
    learner: Learner
    params: Any
    optimizer_state: Any
    data: Any
    steps: int
    epoch_steps: int
    score: str = "loss"
    keep_best: bool = True
    patience: int = 0
    stream: Callable[[int], Any] | None = None
