"""The stages that learn from the Chamfer loss of decoded frames (section III-C)."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from hebbjax import kernels
from hebbjax.models.decoder import Decoder
from hebbjax.models.encoder import Encoder
from hebbjax.models.latent_lstm import LatentLSTM
from hebbjax.models.model import Params
from hebbjax.training.configs import has_counting_layer
from hebbjax.training.stages.batches import FrameTable, StageData, mean_over_sets
from hebbjax.training.stages.descent import AdamLearner
from hebbjax.training.stages.feeding import Feeder
from hebbjax.training.stages.stage import Setup, Stage

_VALIDATION_WINDOWS = 16


@dataclasses.dataclass(frozen=True)
class DecoderLearner(AdamLearner):
    """Learns to draw each frame from its code."""

    decoder: Decoder

    def init(self, data: StageData) -> PyTree:
        return self._fresh_decoder(data.train.codes.shape[1], data.key)

    def loss(self, params: PyTree, data: StageData, key: PRNGKeyArray) -> Array:
        batch_key, noise_key = jax.random.split(key)
        batch = data.sampler.draw(batch_key)
        return self._frames_loss(params, data.train, batch, data.sampler.capacities, noise_key)

    def validate(self, params: PyTree, data: StageData) -> dict[str, Array]:
        def frame_loss(frame: Array) -> Array:
            table, key = data.validation, jax.random.fold_in(data.key, frame)
            return self._frames_loss(params, table, frame[None], (table.longest,), key)

        return {"loss": jax.lax.map(frame_loss, data.checked).mean()}

    def _fresh_decoder(self, neurons: int, key: PRNGKeyArray) -> PyTree:
        return self.decoder.init(key, jnp.zeros((1, 1, neurons)), (1,), key=key)

    def _frames_loss(
        self,
        params: PyTree,
        table: FrameTable,
        frames: Int[Array, " slots"],
        draws: tuple[int, ...],
        key: PRNGKeyArray,
    ) -> Array:
        batch = frames[:, None]
        return _decoding_loss(self.decoder, params, table.codes[batch], draws, table, batch, key)


@dataclasses.dataclass(frozen=True)
class EndToEndLearner(DecoderLearner):
    """The self-supervised baseline: the decoder's gradient trains the encoder too."""

    encoder: Encoder
    widths: tuple[int, ...]

    def init(self, data: StageData) -> PyTree:
        return {
            "encoder": kernels.init_weights((data.train.dim, *self.widths), key=data.key),
            "decoder": self._fresh_decoder(self.widths[-1], data.key),
        }

    def _frames_loss(
        self,
        params: PyTree,
        table: FrameTable,
        frames: Int[Array, " slots"],
        draws: tuple[int, ...],
        key: PRNGKeyArray,
    ) -> Array:
        codes = self.encoder(params["encoder"], *table.padded(frames))[:, None]
        batch = frames[:, None]
        return _decoding_loss(self.decoder, params["decoder"], codes, draws, table, batch, key)


@dataclasses.dataclass(frozen=True)
class LstmLearner(AdamLearner):
    """Learns to predict codes that the decoder in `data.given` turns into the next frames.

    Decoding is nearly all of the work, so each step scores a random few of each window's frames.
    That has the same expected gradient as scoring them all, as validation does.
    """

    lstm: LatentLSTM
    decoder: Decoder
    observe: int
    length: int
    decoded_frames: int

    def init(self, data: StageData) -> PyTree:
        return self.lstm.init(data.key, data.train.codes[None, :1], jnp.ones(1, bool))

    def loss(self, params: PyTree, data: StageData, key: PRNGKeyArray) -> Array:
        batch_key, step_key, noise_key = jax.random.split(key, 3)
        starts, draws = data.sampler.draw(batch_key), data.sampler.capacities
        steps = jax.random.randint(step_key, (len(starts), self.decoded_frames), 0, self.length - 1)
        # A product, because a gather's gradient would be a scatter.
        codes = self._predict(params, data.train, starts, jax.nn.one_hot(steps, self.length - 1))
        targets = starts[:, None] + steps + 1
        return _decoding_loss(
            self.decoder, data.given, codes, draws, data.train, targets, noise_key
        )

    def validate(self, params: PyTree, data: StageData) -> dict[str, Array]:
        table = data.validation

        def window_loss(window: tuple[Array, Array]) -> Array:
            codes, start = window
            targets, draws = start + jnp.arange(1, self.length)[None], (table.longest,)
            return _decoding_loss(
                self.decoder, data.given, codes[None], draws, table, targets, data.key
            )

        windows = self._predict(params, table, data.checked), data.checked
        return {"loss": jax.lax.map(window_loss, windows).mean()}

    def _predict(
        self, params: PyTree, table: FrameTable, starts: Int[Array, " windows"], pick: PyTree = None
    ) -> PyTree:
        seen = table.codes[starts[:, None] + jnp.arange(self.observe)[None]]
        return self.lstm.apply(params, seen, jnp.arange(self.length - 1) < self.observe, pick)


def end_to_end_stage(setup: Setup) -> Stage:
    settings = setup.config.encoder
    learner = EndToEndLearner(
        settings.learning_rate, _decoder(setup), Encoder.of(settings), settings.widths
    )
    stage = learner.stage("encoder", settings, *setup.feeder.feed(settings, setup.key))
    return dataclasses.replace(stage, is_joint=True)


def decoder_stage(setup: Setup) -> Stage | Params:
    """A decoder that was trained with the encoder stays, unless a new one is asked for.

    A counting layer needs none.
    """
    settings = setup.config.decoder
    if has_counting_layer(setup.config) or ("decoder" in setup.params and not settings.steps):
        return {}
    learner = DecoderLearner(settings.learning_rate, _decoder(setup))
    return learner.stage("decoder", settings, *_with_codes(setup).feed(settings, setup.key))


def lstm_stage(setup: Setup) -> Stage:
    settings, window = setup.config.lstm, setup.config.data
    learner = LstmLearner(
        learning_rate=settings.learning_rate,
        lstm=LatentLSTM(settings.width),
        decoder=_decoder(setup),
        observe=window.observe,
        length=window.observe + window.horizon,
        decoded_frames=settings.decoded_frames,
    )
    feed = _with_codes(setup).feed(
        settings,
        setup.key,
        length=learner.length,
        most_checked=_VALIDATION_WINDOWS,
        given=jax.device_put(setup.params["decoder"]),
    )
    return learner.stage("lstm", settings, *feed)


def _decoder(setup: Setup) -> Decoder:
    return Decoder(setup.feeder.space.dim, setup.config.decoder.widths)


def _with_codes(setup: Setup) -> Feeder:
    """The encoder is frozen after its stage, so each frame is encoded once, as it is loaded."""

    def encode(table: FrameTable) -> FrameTable:
        sets = np.split(np.asarray(table.points), np.asarray(table.offsets)[1:])[:-1]
        codes = Encoder.of(setup.config.encoder).encode_frames(setup.params["encoder"], sets)
        return table.replace(codes=jax.device_put(codes))

    return dataclasses.replace(setup.feeder, prepare=encode)


def _decoding_loss(
    decoder: Decoder,
    params: PyTree,
    codes: Float[Array, "slots sets neurons"],
    draws: tuple[int, ...],
    frames: FrameTable,
    targets: Int[Array, "slots sets"],
    key: PRNGKeyArray,
) -> Float[Array, ""]:
    """The Chamfer loss of drawing each target frame, at its true size, from its code."""
    truth, mask = frames.padded(targets.ravel())
    by_slot: PyTree = decoder.apply(params, codes, draws, key=key)
    drawn = by_slot.reshape(len(truth), max(draws), -1)
    return mean_over_sets(kernels.chamfer(drawn, truth, mask[:, : max(draws)], mask), mask)
