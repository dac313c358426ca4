"""The stages that learn from the Chamfer loss of decoded frames (section III-C)."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.models.decoder import Decoder
from hebbjax.models.encoder import Encoder
from hebbjax.models.latent_lstm import LatentLSTM
from hebbjax.training.batches import FrameTable, StageData, mean_over_sets
from hebbjax.training.descent import AdamLearner
from hebbjax.training.feeding import Frames
from hebbjax.training.stage import Stage

_VALIDATION_WINDOWS = 16


@dataclasses.dataclass(frozen=True)
class DecoderLearner(AdamLearner):
    """Learns to draw each frame from its code."""

    decoder: Decoder

    def init(self, data: StageData) -> Any:
        return self._fresh_decoder(data.train.codes.shape[1], data.key)

    def loss(self, params: Any, data: StageData, key: PRNGKeyArray) -> Array:
        batch_key, noise_key = jax.random.split(key)
        batch = data.sampler.draw(batch_key)
        return self._frames_loss(params, data.train, batch, data.sampler.capacities, noise_key)

    def validate(self, params: Any, data: StageData) -> dict[str, Array]:
        def frame_loss(frame: Array) -> Array:
            table, key = data.validation, jax.random.fold_in(data.key, frame)
            return self._frames_loss(params, table, frame[None], (table.longest,), key)

        return {"loss": jax.lax.map(frame_loss, data.checked).mean()}

    def _fresh_decoder(self, neurons: int, key: PRNGKeyArray) -> Any:
        return self.decoder.init(key, jnp.zeros((1, 1, neurons)), (1,), key=key)

    def _frames_loss(
        self,
        params: Any,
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

    def init(self, data: StageData) -> Any:
        return {
            "encoder": kernels.init_weights((data.train.dim, *self.widths), key=data.key),
            "decoder": self._fresh_decoder(self.widths[-1], data.key),
        }

    def _frames_loss(
        self,
        params: Any,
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

    def init(self, data: StageData) -> Any:
        return self.lstm.init(data.key, data.train.codes[None, :1], jnp.ones(1, bool))

    def loss(self, params: Any, data: StageData, key: PRNGKeyArray) -> Array:
        batch_key, step_key, noise_key = jax.random.split(key, 3)
        starts, draws = data.sampler.draw(batch_key), data.sampler.capacities
        steps = jax.random.randint(step_key, (len(starts), self.decoded_frames), 0, self.length - 1)
        # A product, because a gather's gradient would be a scatter.
        codes = self._predict(params, data.train, starts, jax.nn.one_hot(steps, self.length - 1))
        targets = starts[:, None] + steps + 1
        return _decoding_loss(
            self.decoder, data.given, codes, draws, data.train, targets, noise_key
        )

    def validate(self, params: Any, data: StageData) -> dict[str, Array]:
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
        self, params: Any, table: FrameTable, starts: Int[Array, " windows"], pick: Any = None
    ) -> Any:
        seen = table.codes[starts[:, None] + jnp.arange(self.observe)[None]]
        return self.lstm.apply(params, seen, jnp.arange(self.length - 1) < self.observe, pick)


def end_to_end_stage(config: ConfigDict, frames: Frames, key: PRNGKeyArray) -> Stage:
    settings, decoder = config.encoder, Decoder(frames.space.dim, config.decoder.widths)
    learner = EndToEndLearner(
        settings.learning_rate, decoder, Encoder.of(settings), settings.widths
    )
    data, stream = frames.feed(settings, key)
    return learner.stage("encoder", settings, data, stream=stream)


def decoder_stage(
    config: ConfigDict, frames: Frames, weights: kernels.Weights, key: PRNGKeyArray
) -> Stage:
    settings = config.decoder
    learner = DecoderLearner(settings.learning_rate, Decoder(frames.space.dim, settings.widths))
    data, stream = _with_codes(frames, config, weights).feed(settings, key)
    return learner.stage("decoder", settings, data, stream=stream)


def lstm_stage(
    config: ConfigDict, frames: Frames, params: dict[str, Any], key: PRNGKeyArray
) -> Stage:
    settings, length = config.lstm, config.data.observe + config.data.horizon
    learner = LstmLearner(
        learning_rate=settings.learning_rate,
        lstm=LatentLSTM(settings.width),
        decoder=Decoder(frames.space.dim, config.decoder.widths),
        observe=config.data.observe,
        length=length,
        decoded_frames=settings.decoded_frames,
    )
    data, stream = _with_codes(frames, config, params["encoder"]).feed(
        settings,
        key,
        length=length,
        most_checked=_VALIDATION_WINDOWS,
        given=jax.device_put(params["decoder"]),
    )
    return learner.stage("lstm", settings, data, stream=stream)


def _with_codes(frames: Frames, config: ConfigDict, weights: kernels.Weights) -> Frames:
    """The encoder is frozen after its stage, so each frame is encoded once, as it is loaded."""

    def encode(table: FrameTable) -> FrameTable:
        sets = np.split(np.asarray(table.points), np.asarray(table.offsets)[1:])[:-1]
        codes = Encoder.of(config.encoder).encode_frames(weights, sets)
        return table.replace(codes=jax.device_put(codes))

    return dataclasses.replace(frames, prepare=encode)


def _decoding_loss(
    decoder: Decoder,
    params: Any,
    codes: Float[Array, "slots sets neurons"],
    draws: tuple[int, ...],
    frames: FrameTable,
    targets: Int[Array, "slots sets"],
    key: PRNGKeyArray,
) -> Float[Array, ""]:
    """The Chamfer loss of drawing each target frame, at its true size, from its code."""
    truth, mask = frames.padded(targets.ravel())
    by_slot: Any = decoder.apply(params, codes, draws, key=key)
    drawn = by_slot.reshape(len(truth), max(draws), -1)
    return mean_over_sets(kernels.chamfer(drawn, truth, mask[:, : max(draws)], mask), mask)
