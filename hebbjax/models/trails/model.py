"""Moving the points that were seen along earlier tracks."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.recording import LABEL_FIELDS, offsets_of
from hebbjax.data.space import Space
from hebbjax.data.tracking.linking import link
from hebbjax.data.windows import bucket, pad_frames
from hebbjax.errors import InputError
from hebbjax.models.model import Model, PointSets
from hebbjax.models.trails.motion import Motion, describe_motion, recent
from hebbjax.models.trails.mover import Mover, SceneSummary

CODE_LAG = 4
"""The code's change is taken over this many frames."""


class TrailNetwork(nn.Module):
    """Encodes the scenes, and moves each point given its own motion and its scene's code.

    It is an ensemble: its members train apart, and a forecast is their mean.
    """

    members: int
    width: int
    types: int
    dropout: float
    k: int
    uses_code: bool

    @nn.compact
    def __call__(
        self,
        weights: kernels.Weights,
        scenes: Float[Array, "scenes 2 points dim"],
        mask: Bool[Array, "scenes 2 points"],
        motion: Motion,
        scene_of_row: Int[np.ndarray, " rows"],
        stretch: Float[Array, "members rows dim"],
        ahead: Int[Array, " steps"],
    ) -> Float[Array, "members rows steps dim"]:
        """`scenes` holds the last frame and the one `CODE_LAG` before it, scaled."""
        codes = jnp.zeros((*mask.shape[:2], 1), jnp.float32)
        if self.uses_code:
            sets = scenes.reshape(-1, *scenes.shape[2:]), mask.reshape(-1, mask.shape[2])
            codes = kernels.encode(weights, *sets, self.k).reshape(*mask.shape[:2], -1)
        # A product with this, because a gather's gradient would be a contended scatter.
        to_rows = nn.one_hot(scene_of_row, len(scenes))

        def member(_: nn.Module, stretch: Array) -> Array:
            mover = Mover(self.width, self.types, self.dropout)
            return mover(motion, to_rows @ SceneSummary()(codes), stretch, ahead)

        separate: Any = {"params": True, "dropout": True}
        return nn.vmap(member, variable_axes={"params": 0}, split_rngs=separate)(self, stretch)


def build_network(config: ConfigDict, space: Space) -> TrailNetwork:
    settings = config.forecaster
    return TrailNetwork(
        members=settings.members,
        width=settings.width,
        types=len(space.type_names),
        dropout=settings.dropout,
        k=config.encoder.k,
        uses_code=settings.code != "none",
    )


class TrailForecaster(Model):
    """Row i of every forecast frame is row i of the last frame seen. It draws nothing at random."""

    follows_points = True

    @property
    def memory(self) -> int:
        return self.config.forecaster.memory

    def forecast(self, history: Recording, counts: Sequence[int], seed: int = 0) -> PointSets:
        history, steps, ids_are_true = recent(history), len(counts), history.ids is not None
        if not history.counts[-1]:
            return [np.empty((0, history.dim)) for _ in counts]
        self._check_types(history)
        space = dataclasses.replace(self.space, stride=self.space.stride_of(history))
        if not ids_are_true:
            history = link(history, space.stride)
        # The weights for a label that training never had are still random.
        ids_are_true &= "ids" in self.space.labels
        unseen: dict[str, Any] = dict.fromkeys({"owners", "types"} - set(self.space.labels))
        history = dataclasses.replace(history, **unseen)
        frames = self._move(history, space, ids_are_true)
        while len(frames) < steps:  # Past its horizon, it goes on from its own forecast.
            history = recent(_extended(history, frames[-self.config.data.horizon :]))
            frames += self._move(history, space, ids_are_true)
        return frames[:steps]

    def _check_types(self, history: Recording) -> None:
        """Unknown names are another race's units, but unknown numbers are a mistake."""
        given, known = history.type_names, self.space.type_names
        are_numbers = history.types is not None and given and all(map(str.isdecimal, given))
        if are_numbers and known and not any(map(str.isdecimal, known)):
            raise InputError(
                f"the types are numbers, but the model knows names such as {known[0]!r}"
            )

    def _move(self, history: Recording, space: Space, ids_are_true: bool) -> PointSets:
        horizon = self.config.data.horizon
        motion = describe_motion(history, space, horizon, ids_are_true=ids_are_true)
        latest = history.frames(-1 - CODE_LAG)
        earlier, last = latest[0], latest[-1]
        in_trained_unit = self.space.stride / space.stride
        scenes, mask = pad_frames([space.to_model(in_trained_unit * f) for f in (last, earlier)])
        rows = np.minimum(np.arange(bucket(len(last))), len(last) - 1)
        padded = Motion(*(array[rows] for array in motion))
        network = build_network(self.config, self.space)
        moves = _displace(network, self.params["forecaster"], self.weights, scenes, mask, padded)
        return list(last + space.stride * np.asarray(moves, float)[:, : len(last)])


@functools.partial(jax.jit, static_argnames="network")
def _displace(
    network: TrailNetwork, params: Any, weights: Any, scenes: Array, mask: Array, motion: Motion
) -> Float[Array, "horizon points dim"]:
    """The members' mean. Every second one sees the mirror image, so neither turn is preferred."""
    rows, _, horizon, dim = motion.trails.shape
    mirror = jnp.ones((network.members, rows, dim), jnp.float32).at[1::2, :, 1:2].set(-1)
    inputs = params.get("encoder", weights), scenes[None], mask[None], motion, np.zeros(rows, int)
    moves: Any = network.apply(params["network"], *inputs, mirror, jnp.arange(1, horizon + 1))
    return sum(moves[1:], moves[0]).swapaxes(0, 1) / network.members


def _extended(history: Recording, frames: PointSets) -> Recording:
    """The history followed by frames that hold the same individuals as its last."""
    last = history.rows(len(history) - 1)
    labels: dict[str, Any] = {
        name: np.concatenate([values, np.tile(values[last], len(frames))])
        for name in LABEL_FIELDS
        if (values := getattr(history, name)) is not None
    }
    return dataclasses.replace(
        history,
        points=np.concatenate([history.points, *frames]),
        offsets=offsets_of(np.append(history.counts, [len(frame) for frame in frames])),
        ticks=np.arange(len(history) + len(frames)),
        **labels,
    )
