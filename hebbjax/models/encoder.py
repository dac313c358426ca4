"""The encoder as a config describes it."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data.windows import pad_frames

_FRAMES_AT_ONCE = 32


@dataclasses.dataclass(frozen=True)
class Encoder:
    """How weights turn a set into a code. `winners` is "distance", "dot", or "all" for no k-WTA."""

    k: int
    winners: kernels.Winners | Literal["all"]

    @staticmethod
    def of(settings: ConfigDict) -> Encoder:
        return Encoder(settings.k, settings.winners)

    def __call__(
        self,
        weights: kernels.Weights,
        points: Float[ArrayLike, "batch points dim"],
        mask: Bool[ArrayLike, "batch points"],
    ) -> Float[Array, "batch neurons"]:
        if self.winners == "all":
            return kernels.encode_dense(weights, points, mask)
        return kernels.encode(weights, points, mask, self.k, winners=self.winners)

    def encode_frames(
        self, weights: kernels.Weights, frames: Sequence[Float[np.ndarray, "_points dim"]]
    ) -> Float[np.ndarray, "frames neurons"]:
        """The codes of any number of scaled frames, in batches of a few fixed shapes."""
        codes = []
        for first in range(0, len(frames), _FRAMES_AT_ONCE):
            group = list(frames[first : first + _FRAMES_AT_ONCE])
            filled = group + [group[0][:0]] * (_FRAMES_AT_ONCE - len(group))
            codes.append(self(weights, *pad_frames(filled)))
        return np.concatenate(codes)[: len(frames)]
