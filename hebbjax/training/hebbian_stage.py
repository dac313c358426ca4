"""The paper's first stage: the encoder learns by a local rule (section III-C)."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data.windows import spread
from hebbjax.training.batches import StageData, mean_over_sets
from hebbjax.training.feeding import Frames
from hebbjax.training.stage import Stage

_RULES = {"activity": kernels.activity_rule, "instar": kernels.instar_rule}
_STARTING_POINTS = 4_096

random_weights = jax.jit(kernels.init_weights, static_argnums=0)


@dataclasses.dataclass(frozen=True)
class HebbianLearner:
    """Without a `rule`, it takes settling steps."""

    k: int
    winners: kernels.Winners
    rule: kernels.Rule | None
    learning_rate: float

    def update(
        self, weights: Any, state: Any, data: StageData, key: PRNGKeyArray
    ) -> tuple[Any, Any, Array]:
        points, mask = data.train.padded(data.sampler.draw(key))
        batch = points, mask, self.k, self.learning_rate
        if self.rule is None:
            weights, state, activity = kernels.settling_step(weights, state, *batch)
        else:
            weights, activity = kernels.hebbian_step(
                weights, *batch, rule=self.rule, winners=self.winners
            )
        return weights, state, _objective(activity[-1], mask)

    def validate(self, weights: Any, data: StageData) -> dict[str, Array]:
        points, mask = data.validation.padded(data.checked)
        activity = kernels.respond(weights, points, mask, self.k, winners=self.winners)[-1].activity
        return {
            "objective": _objective(activity, mask),
            # Silence also lowers the objective, so it is reported beside it.
            "winners_firing": mean_over_sets(activity.sum(axis=1) / self.k, mask),
        }


def hebbian_stage(
    config: ConfigDict,
    frames: Frames,
    rule: kernels.Rule | None,
    key: PRNGKeyArray,
) -> Stage:
    """Only the settling rule converges; with others, the best epoch is kept."""
    settings = config.encoder
    rule = rule or _RULES.get(settings.rule)
    data, stream = frames.feed(settings, key)
    if rule is None:
        samples = spread(np.asarray(data.train.points)[: data.train.counts.sum()], _STARTING_POINTS)
        weights, state = kernels.init_from_data(settings.widths, samples, settings.k, key=key)
    else:
        weights, state = random_weights((frames.space.dim, *settings.widths), key=key), ()
    return Stage(
        name="encoder",
        learner=HebbianLearner(settings.k, settings.winners, rule, settings.learning_rate),
        params=weights,
        optimizer_state=state,
        data=data,
        stream=stream,
        steps=settings.steps,
        epoch_steps=settings.epoch_steps,
        score="objective",
        keep_best=rule is not None,
    )


def _objective(
    activity: Float[Array, "batch neurons"], mask: Bool[Array, "batch points"]
) -> Float[Array, ""]:
    return mean_over_sets(kernels.objective(activity), mask)
