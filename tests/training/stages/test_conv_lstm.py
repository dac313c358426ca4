import jax
import numpy as np
import optax
import pytest

import hebbjax
from hebbjax.data import Recording
from hebbjax.data.raster import rasterise
from hebbjax.data.space import Space
from hebbjax.data.splits import Split
from hebbjax.data.stored import open_recordings
from hebbjax.data.windows import pad_frames
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.frame_model import FrameModel
from hebbjax.training.loop import run_stage
from hebbjax.training.stages.conv_lstm import conv_lstm_stage
from hebbjax.training.stages.feeding import Feeder
from hebbjax.training.stages.stage import Setup

SIZE, OBSERVE, LENGTH = 12, 3, 5
SPACE = Space((0.0, 0.0), 1.0, "", None)

apply = jax.jit(ConvLSTM(channels=8, kernel=3).apply)


def still_points(rng):
    """One window. Some points are off the image, and the last frame has lost one."""
    points = rng.uniform(-0.1, 1.1, (rng.integers(3, 9), 2))
    return Recording.from_frames([points] * (LENGTH - 1) + [points[1:]])


def images_of(recordings):
    padded = (pad_frames(recording.frames()) for recording in recordings)
    return np.float32([rasterise(points.clip(0, 1), mask, SIZE) for points, mask in padded])


def cross_entropy(params, recordings):
    images, observed = images_of(recordings), np.arange(LENGTH - 1) < OBSERVE
    logits = apply(params, images[:, :-1], observed)
    return float(optax.sigmoid_binary_cross_entropy(logits, images[:, 1:]).mean())


@pytest.fixture(scope="module")
def config():
    config = hebbjax.get_config("convlstm")
    config.data.update(observe=OBSERVE, horizon=LENGTH - OBSERVE)
    config.convlstm.update(
        size=SIZE, channels=8, kernel=3, steps=60, epoch_steps=60, batch_size=2, learning_rate=0.02
    )
    return config


@pytest.fixture(scope="module")
def split():
    rng = np.random.default_rng(0)
    return Split(*([still_points(rng) for _ in range(count)] for count in (20, 3, 3)))


@pytest.fixture(scope="module")
def stage(config, split):
    frames = Feeder(open_recordings(split.train), open_recordings(split.validation), SPACE)
    return conv_lstm_stage(Setup(config, frames, {}, jax.random.key(0)))


def test_the_output_starts_at_the_share_of_pixels_occupied(stage, split):
    start = jax.nn.sigmoid(stage.params["params"]["output"]["bias"])
    assert float(start[0]) == pytest.approx(images_of(split.train).mean(), rel=0.15)


def test_validation_is_the_cross_entropy_of_the_next_rasterised_frames(stage, split):
    got = jax.jit(stage.learner.validate)(stage.params, stage.data)["loss"]
    assert float(got) == pytest.approx(cross_entropy(stage.params, split.validation), rel=1e-5)


def test_training_beats_the_untrained_network_on_held_out_frames(config, stage, split, tmp_path):
    (tmp_path / "run.json").touch()
    trained = run_stage(stage, tmp_path, jax.random.key(1))
    assert cross_entropy(trained, split.test) < 0.5 * cross_entropy(stage.params, split.test)
    model = FrameModel(config, SPACE, {"convlstm": trained})
    for recording, images in zip(split.test, images_of(split.test), strict=True):
        truth = images[OBSERVE]
        (points,) = model.predict(recording.frames()[:OBSERVE], 1, counts=[int(truth.sum())])
        np.testing.assert_array_equal(rasterise(points, size=SIZE), truth)
