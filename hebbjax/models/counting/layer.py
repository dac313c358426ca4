"""From sets to codes and back, through one layer's weights."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from hebbjax.data import Recording
from hebbjax.kernels.memory import nearest
from hebbjax.models.counting.inputs import Describer, Features

_ROWS_DESCRIBED_AT_ONCE, _ROWS_MATCHED_AT_ONCE = 2**17, 2**12


class CountingLayer(NamedTuple):
    """A code is the square root of each neuron's count, so its squares add up to the set's size.

    Attributes:
        votes: How many of a point's nearest neurons share its count.
    """

    describer: Describer
    weights: Float[ArrayLike, "neurons inputs"]
    votes: int

    def encode(
        self, sets: Recording, features: Features = None
    ) -> Float[np.ndarray, "sets neurons"]:
        codes = np.empty((len(sets), np.shape(self.weights)[0]), np.float32)
        parts = np.flatnonzero(np.diff(sets.offsets[:-1] // _ROWS_DESCRIBED_AT_ONCE)) + 1
        for numbers in np.split(np.arange(len(sets)), parts):
            part, rows = sets.select(numbers), slice(*sets.offsets[[numbers[0], numbers[-1] + 1]])
            inputs = self.describer(part, None if features is None else features[rows])
            winners, shares = self._vote(inputs)
            cells = np.arange(len(part)).repeat(part.counts)[:, None] * codes.shape[1] + winners
            counts = np.bincount(cells.ravel(), shares.ravel(), len(part) * codes.shape[1])
            codes[numbers] = np.sqrt(counts).reshape(len(part), -1)
        return codes

    def places(self, dim: int) -> Float[np.ndarray, "neurons dim"]:
        return self.describer.places(np.asarray(self.weights), dim)

    def _vote(
        self, inputs: Float[np.ndarray, "rows inputs"]
    ) -> tuple[Int[np.ndarray, "rows votes"], Float[np.ndarray, "rows votes"]]:
        padded = np.pad(inputs, ((0, -len(inputs) % _ROWS_MATCHED_AT_ONCE), (0, 0)))
        batches = padded.reshape(-1, _ROWS_MATCHED_AT_ONCE, inputs.shape[1])
        votes = [_vote(self.weights, batch, self.votes) for batch in batches]
        empty = np.empty((0, self.votes), int), np.empty((0, self.votes))
        winners, shares = map(np.concatenate, zip(empty, *votes, strict=True))
        return winners[: len(inputs)], shares[: len(inputs)]


def draw(
    places: Float[np.ndarray, "neurons dim"], code: Float[np.ndarray, " neurons"], count: int
) -> Float[np.ndarray, "points dim"]:
    """`count` points at the neurons' places, shared out by the largest remainder."""
    counts = np.square(code, dtype=float) + 1e-12
    quotas = count * counts / counts.sum()
    whole = quotas.astype(int)
    whole[np.argsort(whole - quotas, kind="stable")[: count - whole.sum()]] += 1
    return places.repeat(whole, axis=0)


@functools.partial(jax.jit, static_argnames="votes")
def _vote(
    weights: Float[Array, "neurons inputs"], inputs: Float[Array, "rows inputs"], votes: int
) -> tuple[Int[Array, "rows votes"], Float[Array, "rows votes"]]:
    """A winner's share is its lead over the first loser, so that no share jumps as points move."""
    winners, distances = nearest(inputs, weights, jnp.ones(len(weights), bool), votes + 1)
    leads = jnp.maximum(distances[:, -1:] - distances[:, :-1], 1e-20)
    return winners[:, :-1], leads / leads.sum(axis=1, keepdims=True)
