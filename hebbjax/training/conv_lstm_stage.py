"""Training the ConvLSTM to predict which pixels hold a point (section IV-D)."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax.data.raster import nearest_pixels
from hebbjax.data.splits import Split
from hebbjax.data.windows import spread
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.frame_model import onto_image
from hebbjax.training.batches import FrameTable, table_windows
from hebbjax.training.descent import AdamLearner
from hebbjax.training.loop import Stage

_VALIDATION_WINDOWS = 4
_OCCUPANCY_FRAMES = 64


class _Windows(NamedTuple):
    """Frames that hold each point's pixel in place of its position, and where windows start."""

    frames: FrameTable
    starts: Int[Array, " windows"]

    @classmethod
    def of(cls, frames: FrameTable, starts: Int[np.ndarray, " windows"], size: int) -> Self:
        pixels = nearest_pixels(onto_image(np.asarray(frames.points)), size).astype(np.int32)
        return cls(frames.replace(points=jnp.asarray(pixels[:, None])), jnp.asarray(starts))

    def images(self, frames: Int[Array, " frames"], size: int) -> Float[Array, "frames size size"]:
        pixels, mask = self.frames.padded(frames)
        blank, rows = jnp.zeros((len(frames), size * size)), jnp.arange(len(frames))[:, None]
        return blank.at[rows, pixels[..., 0]].max(mask.astype(blank.dtype)).reshape(-1, size, size)


class _Data(NamedTuple):
    train: _Windows
    validation: _Windows
    key: PRNGKeyArray


@dataclasses.dataclass(frozen=True)
class _ConvLSTMLearner(AdamLearner):
    network: ConvLSTM
    size: int
    observe: int
    length: int
    batch_size: int

    def init(self, data: _Data) -> Any:
        starts = data.train.starts[spread(np.arange(len(data.train.starts)), _OCCUPANCY_FRAMES)]
        images = data.train.images(starts, self.size)
        # The half keeps the log-odds finite for images that are all empty or all full.
        network = self.network.clone(occupancy=(images.sum() + 0.5) / (images.size + 1))
        return network.init(data.key, images[None, :1], jnp.ones(1, bool))

    def loss(self, params: Any, data: _Data, key: PRNGKeyArray) -> Array:
        starts = jax.random.choice(key, data.train.starts, (self.batch_size,))
        return self._cross_entropy(params, data.train, starts)

    def validate(self, params: Any, data: _Data) -> dict[str, Array]:
        return {"loss": self._cross_entropy(params, data.validation, data.validation.starts)}

    def _cross_entropy(self, params: Any, windows: _Windows, starts: Array) -> Array:
        frames = starts[:, None] + jnp.arange(self.length)[None]
        images = windows.images(frames.ravel(), self.size).reshape(*frames.shape, self.size, -1)
        observed = jnp.arange(self.length - 1) < self.observe
        logits = self.network.apply(params, images[:, :-1], observed)
        return optax.sigmoid_binary_cross_entropy(logits, images[:, 1:]).mean()


def conv_lstm_stage(
    config: ConfigDict, split: Split, train: FrameTable, validation: FrameTable, key: PRNGKeyArray
) -> Stage:
    """Binary cross-entropy for each pixel of every frame but the first, observed or rolled out."""
    settings, length = config.convlstm, config.data.observe + config.data.horizon
    learner = _ConvLSTMLearner(
        learning_rate=settings.learning_rate,
        network=ConvLSTM(settings.channels, settings.kernel),
        size=settings.size,
        observe=config.data.observe,
        length=length,
        batch_size=settings.batch_size,
    )
    checked = spread(table_windows(split.validation, length), _VALIDATION_WINDOWS)
    data = _Data(
        _Windows.of(train, table_windows(split.train, length), settings.size),
        _Windows.of(validation, checked, settings.size),
        key,
    )
    return learner.stage("convlstm", settings, data)
