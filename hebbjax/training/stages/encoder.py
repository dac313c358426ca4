"""The paper's first stage: the encoder learns by a local rule (section III-C)."""

import dataclasses

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data.splits import sample_frames
from hebbjax.data.windows import spread
from hebbjax.models.model import Params
from hebbjax.training.configs import has_counting_layer
from hebbjax.training.stages.batches import StageData, mean_over_sets
from hebbjax.training.stages.counting import counting_stage
from hebbjax.training.stages.decoding import end_to_end_stage
from hebbjax.training.stages.feeding import Feeder
from hebbjax.training.stages.stage import Setup, Stage, first_state

_STARTING_POINTS = 4_096

_random_weights = jax.jit(kernels.init_weights, static_argnums=0)


@dataclasses.dataclass(frozen=True)
class HebbianLearner:
    k: int
    winners: kernels.Winners
    rule: kernels.Rule
    learning_rate: float

    def update(
        self, weights: kernels.Weights, state: PyTree, data: StageData, key: PRNGKeyArray
    ) -> tuple[PyTree, PyTree, Array]:
        points, mask = data.train.padded(data.sampler.draw(key))
        batch = points, mask, self.k, self.learning_rate
        weights, state, activity = kernels.rule_step(
            weights, state, *batch, rule=self.rule, winners=self.winners
        )
        return weights, state, _objective(activity[-1], mask)

    def validate(self, weights: kernels.Weights, data: StageData) -> dict[str, Array]:
        points, mask = data.validation.padded(data.checked)
        activity = kernels.respond(weights, points, mask, self.k, winners=self.winners)[-1].activity
        return {
            "objective": _objective(activity, mask),
            # Silence also lowers the objective, so it is reported beside it.
            "winners_firing": mean_over_sets(activity.sum(axis=1) / self.k, mask),
        }


def encoder_stage(setup: Setup) -> Stage | Params:
    settings, feeder = setup.config.encoder, setup.feeder
    if settings.data_share < 1:
        kept = sample_frames(feeder.train, settings.data_share, setup.config.data.split_seed)
        feeder = dataclasses.replace(feeder, train=kept)
    if has_counting_layer(setup.config):
        return counting_stage(setup._replace(feeder=feeder))
    if setup.rule is None:
        return end_to_end_stage(setup._replace(feeder=feeder))
    if settings.winners == "all":
        return {"encoder": _random_weights((feeder.space.dim, *settings.widths), key=setup.key)}
    return hebbian_stage(settings, feeder, setup.rule, setup.key)


def hebbian_stage(
    settings: ConfigDict, feeder: Feeder, rule: kernels.Rule, key: PRNGKeyArray
) -> Stage:
    data, stream = feeder.feed(settings, key)
    if rule.starts_at_data:
        samples = spread(np.asarray(data.train.points)[: data.train.counts.sum()], _STARTING_POINTS)
        weights, _ = kernels.init_from_data(settings.widths, samples, settings.k, key=key)
    else:
        weights = _random_weights((feeder.space.dim, *settings.widths), key=key)
    learner = HebbianLearner(settings.k, settings.winners, rule, settings.learning_rate)
    return Stage(
        name="encoder",
        learner=learner,
        params=weights,
        optimizer_state=first_state(learner, weights, kernels.init_state(weights, rule), data),
        data=data,
        stream=stream,
        steps=settings.steps,
        epoch_steps=settings.epoch_steps,
        score="objective",
        keep_best=rule.drifts,
    )


def _objective(
    activity: Float[Array, "batch neurons"], mask: Bool[Array, "batch points"]
) -> Float[Array, ""]:
    return mean_over_sets(kernels.objective(activity), mask)
