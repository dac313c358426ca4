"""The paper's forecast: encode, roll the code forward, and draw points from it."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from hebbjax.data import Recording
from hebbjax.data.windows import bucket
from hebbjax.models.latent_lstm import LatentLSTM
from hebbjax.models.model import Model, PointSets


class PaperModel(Model):
    """Its points are fresh draws in each frame, so they follow no individual."""

    needs_counts = True

    def forecast(self, history: Recording, counts: Sequence[int], seed: int = 0) -> PointSets:
        return self._decode(self._roll(history, len(counts))[len(history) - 1 :], counts, seed)

    def follow(self, history: Recording, counts: Sequence[int], seed: int = 0) -> PointSets:
        return self._decode(self._roll(history, len(counts) - len(history) + 1), counts, seed)

    def _roll(self, history: Recording, steps: int) -> np.ndarray:
        length = len(history) + steps - 1
        codes = self._encode(history.frames())
        padded = np.pad(codes, ((0, bucket(length) - len(codes)), (0, 0)))
        observed = np.arange(len(padded)) < len(codes)
        lstm = LatentLSTM(self.config.lstm.width)
        return np.asarray(_apply(lstm, self.params["lstm"], padded[None], observed))[0, :length]


@functools.partial(jax.jit, static_argnames="lstm")
def _apply(lstm: LatentLSTM, params: Any, codes: Array, observed: Array) -> Any:
    return lstm.apply(params, codes, observed)
