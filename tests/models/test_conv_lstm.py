import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import hebbjax
from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.models import conv_lstm
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.frame_model import FrameModel

SMALL = ConvLSTM(channels=3, kernel=5)
OBSERVED = np.arange(4) < 2
WINDOWS = (np.random.default_rng(0).random((2, 5, 11, 11)) < 0.2).astype(np.float32)


@pytest.fixture(scope="module")
def params():
    return jax.jit(SMALL.init)(jax.random.key(0), WINDOWS[:, :-1], OBSERVED)


def reference(params, images, observed):
    def convolve(name, x):
        layer = params["params"][name]
        y = jax.lax.conv(x, layer["kernel"].transpose(3, 2, 0, 1), (1, 1), "SAME")
        return y + layer["bias"][None, :, None, None]

    cell = hidden = jnp.zeros((len(images), SMALL.channels, *images.shape[2:]))
    logits = []
    for time, seen in enumerate(OBSERVED):
        image = images[:, time, None] if seen else jax.nn.sigmoid(logits[-1])
        i, f, g, o = jnp.split(convolve("gates", jnp.concatenate([image, hidden], 1)), 4, 1)
        cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
        hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
        logits.append(convolve("output", hidden))
    return jnp.concatenate(logits, 1)


def loss_and_gradient(apply):
    def loss(params, windows, observed):
        logits = apply(params, windows[:, :-1], observed)
        return optax.sigmoid_binary_cross_entropy(logits, windows[:, 1:]).mean(), logits

    return jax.jit(jax.value_and_grad(loss, has_aux=True))


@pytest.fixture(scope="module")
def expected(params):
    return loss_and_gradient(reference)(params, WINDOWS, OBSERVED)


@pytest.fixture(scope="module")
def full_size():
    """The shapes of the paper's parameters, four windows, and which frames are observed."""
    windows = jax.ShapeDtypeStruct((4, 50, 256, 256), np.float32)
    params = jax.eval_shape(ConvLSTM().init, jax.random.key(0), windows, np.ones(50, bool))
    return params, windows, np.arange(49) < 25


def test_has_the_papers_parameters(full_size):
    assert jax.tree.map(lambda leaf: leaf.shape, full_size[0]["params"]) == {
        "gates": {"kernel": (7, 7, 33, 128), "bias": (128,)},
        "output": {"kernel": (7, 7, 32, 1), "bias": (1,)},
    }
    assert sum(leaf.size for leaf in jax.tree.leaves(full_size[0])) == 208_673


def test_a_full_size_gradient_fits_in_16_gb_and_avoids_the_cpus_slow_convolution(full_size):
    lowered = loss_and_gradient(ConvLSTM().apply).lower(*full_size)
    assert "stablehlo.convolution" not in lowered.as_text()
    memory = lowered.compile().memory_analysis()
    assert (
        memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes
        < 16e9
    )


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_accelerators_get_plain_convolutions(full_size, platform):
    exported = jax.export.export(loss_and_gradient(ConvLSTM().apply), platforms=[platform])
    program = exported(*full_size).mlir_module()
    assert "stablehlo.convolution" in program
    assert "stablehlo.dot" not in program


@pytest.mark.parametrize("path", ["cpu", "recomputed", "accelerator"])
def test_logits_and_gradients_match_a_plain_unrolled_network(params, expected, path, monkeypatch):
    if path == "recomputed":
        monkeypatch.setattr(conv_lstm, "_MOST_STORED_GATES", 0)
    if path == "accelerator":
        monkeypatch.setattr(jax.lax, "platform_dependent", lambda *x, cpu, default: default(*x))
    got = loss_and_gradient(SMALL.apply)(params, WINDOWS, OBSERVED)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-6), got, expected)


def test_unobserved_images_are_never_read(params):
    apply, spoiled = jax.jit(SMALL.apply), WINDOWS[:, :-1].copy()
    spoiled[:, ~OBSERVED] = np.nan
    np.testing.assert_array_equal(
        apply(params, spoiled, OBSERVED), apply(params, WINDOWS[:, :-1], OBSERVED)
    )


def test_pytorch_takes_the_same_steps(params):
    torch = pytest.importorskip("torch")
    from hebbjax.benchmark.pytorch import conv_lstm as torch_conv_lstm

    torch_step = torch_conv_lstm.build(params, 1e-2, compiled=False, channels_last=True)
    optimizer, differentiate = optax.adam(1e-2), loss_and_gradient(SMALL.apply)
    state = optimizer.init(params)
    for _ in range(3):
        (loss, _), gradient = differentiate(params, WINDOWS, OBSERVED)
        change, state = jax.jit(optimizer.update)(gradient, state)
        params = optax.apply_updates(params, change)
        got = torch_step(torch.from_numpy(WINDOWS), OBSERVED.tolist())
        assert float(got) == pytest.approx(float(loss), rel=1e-4)


def frame_model(output_weight):
    """Pixels are 2 apart from (10, 20). With a positive weight, it repeats its input."""
    config = hebbjax.get_config("convlstm")
    config.convlstm.update(size=4, channels=1, kernel=1)
    gates = {
        "kernel": jnp.zeros((1, 1, 2, 4)).at[0, 0, 0, 2].set(5),
        "bias": jnp.array([9.0, -9, 0, 9]),
    }
    output = {"kernel": jnp.full((1, 1, 1, 1), output_weight), "bias": jnp.array([-8.0])}
    params = {"convlstm": {"params": {"gates": gates, "output": output}}}
    return FrameModel(config, Space((10.0, 20.0), 6.0, "", None), params)


def rows(frame):
    return sorted(frame.round(6).tolist())


def test_points_are_pixel_centres_in_the_datas_units_and_strays_go_to_the_edge():
    frames = [[[10, 20]], [[12.3, 25.9], [21, 22]]]
    predicted = frame_model(20.0).predict(frames, steps=2)
    assert [rows(frame) for frame in predicted] == [[[12, 26], [16, 22]]] * 2


def test_follow_predicts_every_frame_after_the_first():
    history = Recording.from_frames([[[10, 22]], [[14, 20]], [[16, 26]]])
    followed = frame_model(20.0).follow(history, [1] * 4)
    assert [rows(frame) for frame in followed] == [[[10, 22]], [[14, 20]], [[16, 26]], [[16, 26]]]


def test_ties_go_to_the_first_pixel_and_any_count_is_met():
    none, few, many = frame_model(0.0).predict([[]], steps=3, counts=[0, 5, 18])
    assert none.shape == (0, 2)
    np.testing.assert_allclose(few, [[10, 20], [12, 20], [14, 20], [16, 20], [10, 22]])
    assert len(np.unique(many, axis=0)) == 16
    np.testing.assert_array_equal(many[16:], many[:2])
