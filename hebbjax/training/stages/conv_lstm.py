"""Training the ConvLSTM to predict which pixels hold a point (section IV-D)."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from hebbjax.data.raster import nearest_pixels
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.frame_model import onto_image
from hebbjax.training.stages.batches import FrameTable, StageData
from hebbjax.training.stages.descent import AdamLearner
from hebbjax.training.stages.stage import Setup, Stage

_VALIDATION_WINDOWS = 4
_OCCUPANCY_FRAMES = 64


@dataclasses.dataclass(frozen=True)
class ConvLstmLearner(AdamLearner):
    """Binary cross-entropy for each pixel of every frame but the first, observed or rolled out.

    Its tables hold each point's pixel in place of its position.
    """

    network: ConvLSTM
    size: int
    observe: int
    length: int

    def init(self, data: StageData) -> PyTree:
        starts = jax.vmap(data.sampler.draw)(jax.random.split(data.key, _OCCUPANCY_FRAMES))
        images = self.images(data.train, starts.ravel())
        # The half keeps the log-odds finite for images that are all empty or all full.
        network = self.network.clone(occupancy=(images.sum() + 0.5) / (images.size + 1))
        return network.init(data.key, images[None, :1], jnp.ones(1, bool))

    def loss(self, params: PyTree, data: StageData, key: PRNGKeyArray) -> Array:
        return self._cross_entropy(params, data.train, data.sampler.draw(key))

    def validate(self, params: PyTree, data: StageData) -> dict[str, Array]:
        return {"loss": self._cross_entropy(params, data.validation, data.checked)}

    def images(
        self, table: FrameTable, frames: Int[Array, " frames"]
    ) -> Float[Array, "frames size size"]:
        """A product of rows and columns, since a scatter would be contended where points crowd."""
        pixels, mask = table.padded(frames)
        rows, columns = (
            jax.nn.one_hot(x, self.size, dtype=jnp.float32)
            for x in jnp.divmod(pixels[..., 0], self.size)
        )
        return jnp.minimum(jnp.einsum("fpy,fpx->fyx", rows * mask[..., None], columns), 1)

    def _cross_entropy(self, params: PyTree, table: FrameTable, starts: Array) -> Array:
        frames = starts[:, None] + jnp.arange(self.length)[None]
        images = self.images(table, frames.ravel()).reshape(*frames.shape, self.size, self.size)
        observed = jnp.arange(self.length - 1) < self.observe
        logits = self.network.apply(params, images[:, :-1], observed)
        return optax.sigmoid_binary_cross_entropy(logits, images[:, 1:]).mean()


def conv_lstm_stage(setup: Setup) -> Stage:
    config = setup.config
    settings, length = config.convlstm, config.data.observe + config.data.horizon

    def as_pixels(table: FrameTable) -> FrameTable:
        pixels = nearest_pixels(onto_image(np.asarray(table.points)), settings.size)
        return table.replace(points=jax.device_put(pixels.astype(np.int32)[:, None]))

    learner = ConvLstmLearner(
        learning_rate=settings.learning_rate,
        network=ConvLSTM(settings.channels, settings.kernel),
        size=settings.size,
        observe=config.data.observe,
        length=length,
    )
    feed = dataclasses.replace(setup.feeder, prepare=as_pixels).feed(
        settings, setup.key, length=length, most_checked=_VALIDATION_WINDOWS
    )
    return learner.stage("convlstm", settings, *feed)
