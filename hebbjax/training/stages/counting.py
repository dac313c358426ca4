"""Training the counting layer, by any local rule."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.data.stored import Stored
from hebbjax.data.windows import bucket, spread_selections
from hebbjax.errors import InputError
from hebbjax.kernels.competition import compete
from hebbjax.kernels.memory import nearest
from hebbjax.kernels.rules import RULES
from hebbjax.models.counting.inputs import MOST_TYPES, Describer, emphasis_of, lacking_labels
from hebbjax.training.stages.stage import Setup, Stage, first_state

_MOST_SETS, _MOST_POINTS = 2_000, 150_000
_POINTS_PER_SET = 128
_VALIDATION_SETS = 128


class Inputs(NamedTuple):
    """The inputs of some non-empty sets, padded so that few shapes ever compile."""

    rows: Float[Array, "rows inputs"]
    starts: Int[Array, " sets"]
    counts: Int[Array, " sets"]
    sets: Int[Array, ""]

    @classmethod
    def of(cls, rows: Float[np.ndarray, "rows inputs"], counts: Int[np.ndarray, " sets"]) -> Self:
        counts = counts[counts > 0]
        index = np.stack([np.cumsum(counts) - counts, counts]).astype(np.int32)
        starts, sizes = np.pad(index, ((0, 0), (0, bucket(len(counts), 4_096) - len(counts))))
        padded = np.pad(rows, ((0, bucket(len(rows), 2**18) - len(rows)), (0, 0)))
        return cls(*jax.device_put((padded, starts, sizes, np.int32(len(counts)))))

    def draw(
        self, key: PRNGKeyArray, sets: int, points: int = _POINTS_PER_SET
    ) -> tuple[Float[Array, "sets points inputs"], Bool[Array, "sets points"]]:
        """Random sets: whole, or a sample of any that has more than `points`."""
        set_key, point_key = jax.random.split(key)
        chosen = kernels.across_devices(jax.random.randint(set_key, (sets,), 0, self.sets))
        counts, slots = self.counts[chosen, None], jnp.arange(points, dtype=jnp.int32)[None]
        samples = jax.random.randint(point_key, (sets, points), 0, counts, jnp.int32)
        rows = self.starts[chosen, None] + jnp.where(counts > points, samples, slots)
        return self.rows.at[rows].get(mode="clip"), slots < counts


@dataclasses.dataclass(frozen=True)
class CountingLearner:
    """Its parameters hold the layer as "encoder". The rest of them it only carries along."""

    rule: kernels.Rule
    k: int
    batch_size: int
    learning_rate: float

    def start(self, inputs: Inputs, neurons: int, key: PRNGKeyArray) -> list[Array]:
        if self.rule.starts_at_data:
            return [_random_inputs(inputs, neurons, key)]
        return kernels.init_weights((inputs.rows.shape[1], neurons), key=key)

    def update(
        self, params: PyTree, state: PyTree, data: tuple[Inputs, ...], key: PRNGKeyArray
    ) -> tuple[PyTree, PyTree, Array]:
        batch = data[0].draw(key, self.batch_size)
        weights = params["encoder"]
        if self.rule is RULES["competitive"]:  # A whole response takes seconds to trace.
            matrix, standing = compete(weights[0], state[0], *batch)
            weights, state = [matrix], [standing]
        else:
            settings = self.k, self.learning_rate
            weights, state, _ = kernels.rule_step(weights, state, *batch, *settings, rule=self.rule)
        return params | {"encoder": weights}, state, _error(weights[0], *(x[:1] for x in batch))

    def validate(self, params: PyTree, data: tuple[Inputs, ...]) -> dict[str, Array]:
        batch = data[1].draw(jax.random.key(0), _VALIDATION_SETS)
        return {"error": _error(params["encoder"][0], *batch)}


def counting_stage(setup: Setup) -> Stage:
    settings, space, rule = setup.config.encoder, setup.feeder.space, setup.rule
    assert rule
    emphasis = emphasis_of(settings, space.labels)
    sets, held_out = (
        _sample(part, space, emphasis) for part in (setup.feeder.train, setup.feeder.validation)
    )
    describer, rows = Describer.fit(sets, emphasis, space.type_names[:MOST_TYPES])
    # As a checkpoint will give them back.
    scales = {name: x.astype(np.float32) for name, x in describer.scales._asdict().items()}
    train = _with_ground(rows, sets, describer, settings)
    data = train, Inputs.of(describer(held_out), held_out.counts)
    learner = CountingLearner(rule, settings.k, settings.batch_size, settings.learning_rate)
    weights = learner.start(train, settings.widths[-1], setup.key)
    params = {"encoder": weights, "encoder_start": weights, "encoder_inputs": scales}
    return Stage(
        name="encoder",
        learner=learner,
        params=params,
        optimizer_state=first_state(learner, params, kernels.init_state(weights, rule), data),
        data=data,
        steps=settings.steps,
        epoch_steps=settings.epoch_steps,
        score="error",
        keep_best=False,
        is_joint=True,
    )


def sets_to_learn_from(counts: Int[np.ndarray, " sets"]) -> int:
    """How many of the sets with these sizes are enough."""
    return int(np.clip(_MOST_POINTS // counts[counts > 0].mean(), 1, _MOST_SETS))


def _sample(recordings: Sequence[Stored], space: Space, emphasis: Collection[str]) -> Recording:
    """Evenly spread frames of them all, as one recording on the model's scale."""
    most = sets_to_learn_from(np.concatenate([recording.counts for recording in recordings]))
    frames, owners, types = [], [], []
    for part in spread_selections(recordings, most):
        if lacking := lacking_labels(emphasis, part):
            raise InputError(
                f"{part.name} has no {lacking[0]} but other data does; to learn without them, pass "
                f"--config.encoder.{lacking[0]}=0"
            )
        cuts, rows = part.offsets[1:-1], len(part.points)
        frames += np.split(space.to_model(part.points), cuts)
        owners += np.split(np.zeros(rows, int) if part.owners is None else part.owners, cuts)
        names = np.full(rows, "") if part.types is None else np.array(part.type_names)[part.types]
        types += np.split(names, cuts)
    return Recording.from_frames(frames, owners=owners, types=types)


def _with_ground(
    rows: Float[np.ndarray, "rows inputs"],
    sets: Recording,
    describer: Describer,
    settings: ConfigDict,
) -> Inputs:
    """Adds sets of points that are strewn over the unit square, so that some neurons cover it."""
    rng, added = np.random.default_rng(0), round(settings.ground * len(sets))
    counts = np.full(added, _POINTS_PER_SET)
    strewn, (offset, gain, _) = rng.choice(rows, counts.sum()), describer.scales
    axes = slice(sets.dim)
    strewn[:, axes] = (rng.random((len(strewn), sets.dim)) - offset[axes]) * gain[axes]
    return Inputs.of(np.vstack([rows, strewn]), np.append(sets.counts, counts))


@jax.jit(static_argnames="neurons")
def _random_inputs(inputs: Inputs, neurons: int, key: PRNGKeyArray) -> Array:
    return inputs.draw(key, neurons, 1)[0][:, 0]


def _error(weights: Array, inputs: Array, mask: Array) -> Float[Array, ""]:
    """The mean squared distance from an input to the nearest neuron."""
    rows, everyone = inputs.reshape(-1, inputs.shape[2]), jnp.ones(len(weights), bool)
    return jnp.mean(nearest(rows, weights, everyone, 1).squared_distances[:, 0], where=mask.ravel())
