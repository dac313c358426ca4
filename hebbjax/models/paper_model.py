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
from hebbjax.models.model import PointSets, RollingModel


class PaperModel(RollingModel):
    """Its points are fresh draws in each frame, so they follow no individual."""

    needed_stages = ("decoder", "lstm")

    def _to_points(self, outputs: np.ndarray, counts: Sequence[int], seed: int) -> PointSets:
        return self.decode(outputs, counts, seed)

    def _roll(self, history: Recording, length: int) -> np.ndarray:
        codes = self._encode(history)
        padded = np.pad(codes, ((0, bucket(length) - len(codes)), (0, 0)))
        observed = np.arange(len(padded)) < len(codes)
        lstm = LatentLSTM(self.config.lstm.width)
        return np.asarray(_apply(lstm, self.params["lstm"], padded[None], observed))[0, :length]


@functools.partial(jax.jit, static_argnames="lstm")
def _apply(lstm: LatentLSTM, params: Any, codes: Array, observed: Array) -> Any:
    return lstm.apply(params, codes, observed)
