"""What the forecaster carries from frame to frame, and the step that takes in a new frame."""

import dataclasses
import functools
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, ArrayLike, Bool, Float, Int
from ml_collections import ConfigDict

from hebbjax.kernels import memory as hebbian
from hebbjax.kernels import short_sum
from hebbjax.models.forecaster import linking

LABEL_SIZE = 4
LEAST_PAST = 12
RECALLED = 8

_LAG_GROWTH = 1.31
# A sudden step of this many strides is a glitch or a teleport, and no guide to the next.
_JUMP = 6.0
# A neuron's input is a position and its last two steps, which count this much beside it.
_STEP_WEIGHTS = 1.5, 0.7
# Where the neurons lie more than a stride apart, steps count for more, or direction would be lost.
_COARSE_STEP_WEIGHT = 1.33
_RESOLUTION_RATE = 0.03
# Each frame, the most novel inputs get a neuron, if they are this many strides from every one.
_RECRUITS, _LEAST_NOVELTY = 16, 0.45
_TAUGHT_WINNERS, _LEAST_STRENGTH = 3, 0.02


@dataclasses.dataclass(frozen=True)
class Settings:
    """What fixes the shapes of a `Scene`.

    Attributes:
        recall: "memory"; "recruiting", in which a neuron learns only from the point that recruited
            it; or "none".
    """

    dim: int = 2
    horizon: int = 25
    neurons: int = 2_048
    recall: Literal["memory", "recruiting", "none"] = "memory"

    @classmethod
    def of(cls, config: ConfigDict, dim: int) -> Settings:
        return cls(dim, config.data.horizon, config.forecaster.neurons, config.forecaster.recall)

    @functools.cached_property
    def lags(self) -> Int[np.ndarray, " lags"]:
        """The steps ahead that are learned and forecast. Those between them are interpolated."""
        lags = [1]
        while lags[-1] < self.horizon:
            lags.append(min(self.horizon, max(lags[-1] + 1, round(_LAG_GROWTH * lags[-1]))))
        return np.array(lags, np.int32)


class Frame(NamedTuple):
    """A padded frame, with zeros in the padding. Positions should lie near the origin.

    Attributes:
        labels: A vector for each point's owner and type together, or zeros.
        has_ids: Whether points are linked by `ids`, or else by their positions.
        missed_steps: For a point that is back after some frames, its mean step meanwhile, or zeros.
    """

    points: Float[ArrayLike, "points dim"]
    mask: Bool[ArrayLike, " points"]
    labels: Float[ArrayLike, "points 4"]
    ids: Int[ArrayLike, " points"]
    has_ids: Bool[ArrayLike, ""]
    missed_steps: Float[ArrayLike, "points dim"]


class Tracks(NamedTuple):
    """A row for each point of the last frame. Along `past`, the newest comes first.

    Attributes:
        positions: Before a track began, they repeat its first.
        lengths: For how many frames each has been seen. It is 0 for padding.
        earlier: Each point's row in the frame before, or -1.
        steps: Its move from there, even if that was a jump that ended its track.
        winners, strengths: The neurons that each frame's input taught, and how strongly.
        recalled: The neurons nearest to the newest input, before they learned from it.
    """

    positions: Float[Array, "points past dim"]
    lengths: Int[Array, " points"]
    earlier: Int[Array, " points"]
    steps: Float[Array, "points dim"]
    ids: Int[Array, " points"]
    labels: Float[Array, "points 4"]
    winners: Int[Array, "points past k"]
    strengths: Float[Array, "points past k"]
    recalled: hebbian.Matches

    @property
    def inputs(self) -> Float[Array, "points inputs"]:
        """What the memory is given: a position, its last two steps, and its label."""
        now, before, earlier = jnp.unstack(self.positions[:, :3], axis=1)
        older_step = jnp.where(self.lengths[:, None] > 2, before - earlier, now - before)
        return jnp.concatenate([now, now - before, older_step, self.labels], axis=1)


class Scene(NamedTuple):
    """All that is known of the frames so far, in a fixed size.

    Attributes:
        memory: Its slots are each lag ahead and then each lag back. Its outputs are a displacement
            and its square.
        resolution: How many strides a moving point usually is from its nearest neuron.
    """

    tracks: Tracks
    memory: hebbian.Memory
    step_histogram: Float[Array, " bins"]
    resolution: Float[Array, ""]

    @property
    def stride(self) -> Float[Array, ""]:
        return linking.stride_of(self.step_histogram)

    def keys(self, inputs: Float[Array, "rows inputs"]) -> Float[Array, "rows keys"]:
        """The part of the inputs that neurons compete on, weighted and in strides."""
        dim = self.tracks.positions.shape[2]
        emphasis = jnp.hypot(1, _COARSE_STEP_WEIGHT * self.resolution)
        weights = jnp.stack([jnp.float32(1), *(weight * emphasis for weight in _STEP_WEIGHTS)])
        return inputs[:, : 3 * dim] * (weights / self.stride).repeat(dim)[None]


def init_scene(settings: Settings, capacity: int) -> Scene:
    """A scene in which nothing has been seen, with room for `capacity` points a frame."""

    def zeros(*shape: int, dtype: DTypeLike = jnp.float32) -> Array:
        return jnp.zeros((capacity, *shape), dtype)

    dim, past = settings.dim, 1 + max(settings.horizon, LEAST_PAST)
    tracks = Tracks(
        positions=zeros(past, dim),
        lengths=zeros(dtype=jnp.int32),
        earlier=zeros(dtype=jnp.int32),
        steps=zeros(dim),
        ids=zeros(dtype=jnp.int32),
        labels=zeros(LABEL_SIZE),
        winners=zeros(past, _TAUGHT_WINNERS, dtype=jnp.int32),
        strengths=zeros(past, _TAUGHT_WINNERS),
        recalled=hebbian.Matches(zeros(RECALLED, dtype=jnp.int32), zeros(RECALLED) + jnp.inf),
    )
    sizes = settings.neurons, 3 * dim + LABEL_SIZE, 2 * len(settings.lags), dim + 1
    histogram = jnp.zeros(linking.STEP_BINS, jnp.float32)
    return Scene(tracks, hebbian.init_memory(*sizes), histogram, jnp.float32(0))


@functools.partial(jax.jit, static_argnames="settings")
def observe(settings: Settings, scene: Scene, frame: Frame) -> Scene:
    """Links the frame's points to their tracks, and lets the memory learn from them."""
    tracks = _extend_tracks(scene, jax.tree.map(jnp.asarray, frame))
    histogram = linking.count_steps(scene.step_histogram, jnp.linalg.norm(tracks.steps, axis=1))
    scene = scene._replace(tracks=tracks, step_histogram=histogram)
    if settings.recall == "none":
        return scene
    return _learn_outputs(settings, _learn_inputs(settings, scene))


def _extend_tracks(scene: Scene, frame: Frame) -> Tracks:
    old, points, mask = scene.tracks, jnp.asarray(frame.points), jnp.asarray(frame.mask)
    was_live = old.lengths > 0
    by_id = linking.link_by_id(old.ids, was_live, jnp.asarray(frame.ids))
    by_position = linking.link_by_position(
        old.positions, was_live, points, mask, scene.step_histogram
    )
    earlier = jnp.where(mask, jnp.where(frame.has_ids, by_id, by_position), -1)
    steps = jnp.where(earlier[:, None] >= 0, points - old.positions[earlier, 0], 0)
    size, surprise = (jnp.linalg.norm(x, axis=1) for x in (steps, steps - old.steps[earlier]))
    is_jump = scene.step_histogram.any() & (size > _JUMP * scene.stride) & (2 * surprise > size)
    goes_on = (earlier >= 0) & ~is_jump

    def continued(history: Array, newest: Array) -> Array:
        older = jnp.where(goes_on[:, None, None], history[earlier, :-1], newest[:, None])
        return jnp.concatenate([newest[:, None], older], axis=1)

    # A point that is back starts again with two steps, which fill the end of its absence.
    missed = jnp.where(earlier[:, None] < 0, frame.missed_steps, 0)
    back = np.minimum(np.arange(old.positions.shape[1], dtype=np.float32), 2)[None, :, None]
    filled = 2 * missed.any(axis=1).astype(jnp.int32)
    return old._replace(
        positions=continued(old.positions, points) - back * missed[:, None],
        lengths=jnp.where(goes_on, old.lengths[earlier], filled) + mask,
        steps=steps + missed,
        earlier=earlier,
        ids=jnp.asarray(frame.ids),
        labels=jnp.asarray(frame.labels),
        winners=continued(old.winners, jnp.zeros_like(old.winners[:, 0])),
        strengths=continued(old.strengths, jnp.zeros_like(old.strengths[:, 0])),
    )


def _learn_inputs(settings: Settings, scene: Scene) -> Scene:
    """Finds each point's winners, recruits neurons for novel points, and applies the instar."""
    tracks, memory, inputs = scene.tracks, scene.memory, scene.tracks.inputs
    keys, has_step = (scene.keys(inputs), scene.keys(memory.weights)), tracks.lengths > 1
    winners, distances = hebbian.nearest(*keys, memory.counts > 0, RECALLED)
    resolution = _next_resolution(scene, winners[:, 0], has_step & (distances[:, 0] < jnp.inf))
    novelty = jnp.where(has_step, distances[:, 0] - _LEAST_NOVELTY**2, 0)
    memory, recruits = hebbian.recruit(memory, inputs, novelty, _RECRUITS)
    # A winner that has just been recruited elsewhere no longer stands for this input.
    recalled = hebbian.Matches(winners, jnp.where(memory.ages[winners] > 0, distances, jnp.inf))

    def after_recruit(own: Array, others: Array) -> Array:
        first = jnp.concatenate([own[:, None], others], axis=1)[:, :_TAUGHT_WINNERS]
        return jnp.where(recruits[:, None] >= 0, first, others[:, :_TAUGHT_WINNERS])

    winners = after_recruit(recruits, winners)
    distances = after_recruit(jnp.zeros_like(novelty), recalled.squared_distances)
    is_taught = has_step & (distances[:, 0] < jnp.inf)
    width = 4 * (_LEAST_NOVELTY**2 + resolution**2)
    strengths = jnp.exp((distances[:, :1] - distances) / width)
    strengths = jnp.where(is_taught[:, None] & (strengths > _LEAST_STRENGTH), strengths, 0)
    if settings.recall == "recruiting":
        strengths = jnp.where(winners == recruits[:, None], strengths, 0)
    learners = jnp.where(is_taught & (recruits < 0), winners[:, 0], -1)
    tracks = tracks._replace(
        winners=tracks.winners.at[:, 0].set(winners),
        strengths=tracks.strengths.at[:, 0].set(strengths),
        recalled=recalled,
    )
    memory = hebbian.instar(memory, inputs, learners, strengths[:, 0])
    return scene._replace(tracks=tracks, memory=memory, resolution=resolution)


def _next_resolution(
    scene: Scene, winners: Int[Array, " points"], counted: Bool[Array, " points"]
) -> Float[Array, ""]:
    now, before = scene.tracks.positions[:, 0], scene.tracks.positions[:, 1]
    misses = jnp.linalg.norm(now - scene.memory.weights[winners, : now.shape[1]], axis=1)
    # Capped, so that one point on new ground does not count as a coarse memory.
    errors = jnp.minimum(misses / scene.stride, 1 + 2 * scene.resolution) - scene.resolution
    speeds = jnp.minimum(jnp.linalg.norm(now - before, axis=1) / scene.stride, 1) * counted
    return scene.resolution + _RESOLUTION_RATE * (speeds @ errors) / jnp.maximum(speeds.sum(), 1)


def _learn_outputs(settings: Settings, scene: Scene) -> Scene:
    """The outstar: the winners of some frames ago learn where the point then went, and the newest
    winners learn where it came from."""
    tracks, lags = scene.tracks, settings.lags
    moves = tracks.positions[:, :1] - tracks.positions[:, lags]
    moves = jnp.concatenate([moves, -moves], axis=1)
    targets = jnp.concatenate([moves, short_sum(moves**2)[..., None]], axis=2)
    frames_ago = np.concatenate([lags, np.zeros_like(lags)])
    winners = tracks.winners[:, frames_ago]
    is_same_neuron = scene.memory.ages[winners] > frames_ago[None, :, None]
    was_seen = tracks.lengths[:, None, None] > np.tile(lags, 2)[None, :, None]
    strengths = jnp.where(is_same_neuron & was_seen, tracks.strengths[:, frames_ago], 0)
    return scene._replace(memory=hebbian.outstar(scene.memory, targets, winners, strengths))
