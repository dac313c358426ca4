"""The ConvLSTM's forecast: draw the frames as images, and read points off its predictions."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from hebbjax.data import Recording
from hebbjax.data.raster import pixel_centres, rasterise
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.model import PointSets, RollingModel

_STEP_BUCKET = 4


class FrameModel(RollingModel):
    """A frame's points are the centres of its most probable pixels, so it draws nothing at random.

    A point off the image is seen at the nearest edge. A frame with more points than there are
    pixels starts again from the most probable.
    """

    needed_stages = ("convlstm",)

    def _roll(self, history: Recording, length: int) -> Float[np.ndarray, "time size size"]:
        settings = self.config.convlstm
        images = np.zeros((length + -length % _STEP_BUCKET, settings.size, settings.size), bool)
        for time, frame in enumerate(history.frames()):
            images[time] = rasterise(onto_image(self.space.to_model(frame)), size=settings.size)
        observed = np.arange(len(images)) < len(history)
        network = ConvLSTM(settings.channels, settings.kernel)
        return np.asarray(_apply(network, self.params["convlstm"], images, observed))[0, :length]

    def _to_points(
        self, outputs: Float[np.ndarray, "time size size"], counts: Sequence[int], seed: int
    ) -> PointSets:
        centres = self.space.to_data(pixel_centres(outputs.shape[-1]))
        return [
            centres[np.resize(np.argsort(-frame.ravel(), kind="stable"), count)]
            for frame, count in zip(outputs, counts, strict=True)
        ]


def onto_image(points: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, "points 2"]:
    """Clips to the unit square, in training's precision so that a tie picks the same pixel."""
    return points.clip(0, 1).astype(np.float32)


@functools.partial(jax.jit, static_argnames="network")
def _apply(network: ConvLSTM, params: Any, images: Array, observed: Array) -> Any:
    return network.apply(params, images[None].astype(np.float32), observed)
