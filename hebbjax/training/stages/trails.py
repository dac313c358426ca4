"""Training the trails forecaster."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from hebbjax import kernels
from hebbjax.data.stored import Stored
from hebbjax.models.decoder import stack_slots
from hebbjax.models.trails.model import TrailNetwork, build_network
from hebbjax.training.stages.batches import FrameTable, Sampler
from hebbjax.training.stages.descent import AdamLearner
from hebbjax.training.stages.stage import Setup, Stage
from hebbjax.training.stages.trail_examples import Examples, make_examples

_VALIDATION_POINTS = 10_000
_SCORED_STEPS = 5
_RESCALING = 0.2
# Errors grow with the step about this fast, so dividing by it lets every step count.
_CHAMFER_GROWTH, _DISTANCE_GROWTH = 1.3, 0.7


class _Part(NamedTuple):
    frames: FrameTable
    examples: Examples
    sampler: Sampler
    weights: kernels.Weights


class _Data(NamedTuple):
    train: _Part
    validation: _Part
    key: PRNGKeyArray


@dataclasses.dataclass(frozen=True)
class TrailLearner(AdamLearner):
    """Learns from the Chamfer loss and, where ids are true, from each point's own distance."""

    network: TrailNetwork
    trains_encoder: bool
    steps: int
    weight_decay: float
    track_weight: float
    horizon: int
    stride: float

    @property
    def optimizer(self) -> optax.GradientTransformation:
        schedule = optax.cosine_decay_schedule(self.learning_rate, max(1, self.steps))
        return optax.chain(
            optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=self.weight_decay)
        )

    def init(self, data: _Data) -> PyTree:
        part, key = data.train, data.key
        inputs, rows = _gather(part, part.sampler.draw(key))
        stretch = jnp.ones((self.network.members, len(rows), part.frames.dim))
        network = self.network.init(key, part.weights, *inputs, stretch, jnp.ones(1, int))
        return {"network": network} | ({"encoder": part.weights} if self.trains_encoder else {})

    def loss(self, params: PyTree, data: _Data, key: PRNGKeyArray) -> Array:
        return self._batch_loss(params, data.train, key, training=True)

    def validate(self, params: PyTree, data: _Data) -> dict[str, Array]:
        loss = functools.partial(self._batch_loss, params, data.validation, training=False)
        return {"loss": jax.lax.map(loss, jax.random.split(data.key, 16)).mean()}

    def _batch_loss(self, params: PyTree, part: _Part, key: PRNGKeyArray, training: bool) -> Array:
        batch_key, step_key, stretch_key, scene_key, dropout_key = jax.random.split(key, 5)
        batch, steps = part.sampler.draw(batch_key), _draw_steps(self.horizon, step_key)
        (scenes, *inputs), rows = _gather(part, batch)
        shape = self.network.members, len(rows), part.frames.dim
        moves: PyTree = self.network.apply(
            params["network"],
            params.get("encoder", part.weights),
            _relocate(scenes, scene_key) if training else scenes,
            *inputs,
            _stretch(shape, _RESCALING * training, stretch_key),
            steps,
            rngs={"dropout": dropout_key} if training else {},
        )
        errors = functools.partial(_errors, part, batch, rows, steps, self.stride)
        chamfer, distance = jax.vmap(errors)(moves if training else moves.mean(0, keepdims=True))
        return jnp.mean(
            chamfer.mean(axis=(0, 1)) / steps**_CHAMFER_GROWTH
            + self.track_weight * distance.mean(axis=(0, 1)) / steps**_DISTANCE_GROWTH
        )


def trails_stage(setup: Setup) -> Stage:
    config, feeder, weights = setup.config, setup.feeder, setup.params["encoder"]
    settings, space = config.forecaster, feeder.space

    def part(recordings: Sequence[Stored], most_points: int) -> _Part:
        table, examples = make_examples(recordings, space, config, most_points)
        sizes = table.counts[np.asarray(examples.frames)[:, 0]]
        sampler = Sampler.of(np.arange(len(sizes)), sizes, settings.batch_size)
        return _Part(table, examples, sampler, jax.device_put(weights))

    learner = TrailLearner(
        learning_rate=settings.learning_rate,
        network=build_network(config, space),
        trains_encoder=settings.code == "backprop",
        steps=settings.steps,
        weight_decay=settings.weight_decay,
        track_weight=settings.track_weight,
        horizon=config.data.horizon,
        stride=space.stride / space.scale,
    )
    train = part(feeder.train, settings.example_points)
    data = _Data(train, part(feeder.validation, _VALIDATION_POINTS), setup.key)
    return learner.stage("forecaster", settings, data, keep_best=False)


def _gather(
    part: _Part, batch: Int[Array, " batch"]
) -> tuple[tuple[PyTree, ...], Int[Array, " rows"]]:
    """The network's inputs and their rows. A slot's spare rows are the next example's, unscored."""
    capacities = part.sampler.capacities
    slots = np.repeat(np.arange(len(capacities)), capacities)
    rows = part.examples.first_rows[batch][slots] + np.concatenate(list(map(np.arange, capacities)))
    rows = kernels.across_devices(rows)
    motion = jax.tree.map(lambda array: array.at[rows].get(mode="clip"), part.examples.motion)
    return (*part.frames.padded(part.examples.frames[batch]), motion, slots), rows


def _errors(
    part: _Part,
    batch: Int[Array, " batch"],
    rows: Int[Array, " rows"],
    steps: Int[Array, " steps"],
    stride: float,
    moves: Float[Array, "rows steps dim"],
) -> tuple[Float[Array, "batch steps"], Float[Array, "batch steps"]]:
    """The Chamfer loss, and the mean distance from each point's own position, both in strides."""
    capacities, frames = part.sampler.capacities, part.examples.frames[batch, :1]
    last, mask = (array[:, :, : max(capacities)] for array in part.frames.padded(frames))
    truth, truth_mask = part.frames.padded(frames + steps[None])
    forecast = last + stride * _by_example(moves, capacities)
    sets = forecast, truth, mask.repeat(len(steps), axis=1), truth_mask
    chamfer = kernels.chamfer(*(array.reshape(-1, *array.shape[2:]) for array in sets))

    true_moves = part.examples.moves.at[rows].get(mode="clip")[:, steps - 1]
    known = ~jnp.isnan(true_moves[..., 0])
    misses = optax.safe_norm(moves - jnp.nan_to_num(true_moves), 1e-3, axis=2) * known
    distance = jnp.mean(_by_example(misses, capacities), axis=2, where=mask)
    return chamfer.reshape(distance.shape) / stride**2, distance


def _by_example(
    rows: Float[Array, "rows steps *value"], capacities: tuple[int, ...]
) -> Float[Array, "batch steps points *value"]:
    return stack_slots(rows, capacities)[:, 0].swapaxes(1, 2)


def _draw_steps(horizon: int, key: PRNGKeyArray) -> Int[Array, " steps"]:
    """A few forecast steps, from 1, with the first ones the most likely."""
    quantiles = (jnp.arange(_SCORED_STEPS) + jax.random.uniform(key)) / _SCORED_STEPS
    return jnp.clip((2 * ((horizon + 2) / 2) ** quantiles).astype(jnp.int32) - 1, 1, horizon)


def _relocate(
    scenes: Float[Array, "batch 2 points dim"], key: PRNGKeyArray
) -> Float[Array, "batch 2 points dim"]:
    """Mirrors and shifts half of the scenes, so that a code from another map does not mislead."""
    choice_key, mirror_key, shift_key = jax.random.split(key, 3)
    shape = len(scenes), 1, 1, scenes.shape[3]
    mirrored = jnp.where(jax.random.bernoulli(mirror_key, shape=shape), 1 - scenes, scenes)
    moved = mirrored + jax.random.uniform(shift_key, shape, minval=-0.25, maxval=0.25)
    return jnp.where(jax.random.bernoulli(choice_key, shape=(*shape[:3], 1)), moved, scenes)


def _stretch(
    shape: tuple[int, int, int], spread: float, key: PRNGKeyArray
) -> Float[Array, "members rows dim"]:
    """Rescales each point's surroundings, and mirrors half of them."""
    mirror_key, scale_key = jax.random.split(key)
    mirror = jax.random.rademacher(mirror_key, (*shape[:2], 1), jnp.float32)
    scale = jnp.exp(spread * jax.random.normal(scale_key, mirror.shape))
    return scale * jnp.where(jnp.arange(shape[2])[None, None] == 1, mirror, 1)
