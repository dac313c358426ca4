"""`jax.jvp`, `jax.grad` and `jax.vmap` work through every model, and agree with each other."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hebbjax import kernels
from hebbjax.data.space import Space
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.decoder import Decoder
from hebbjax.models.forecaster.network import Blender
from hebbjax.models.forecaster.scene import Settings
from hebbjax.models.forecaster.stream import Stream
from hebbjax.models.latent_lstm import LatentLSTM
from hebbjax.models.trails.model import TrailNetwork
from hebbjax.models.trails.motion import describe_motion

KEY = jax.random.key(0)
POINTS, MASK = np.random.default_rng(0).random((2, 7, 2), np.float32), np.ones((2, 7), bool)


def uniform(*shape):
    return jnp.asarray(np.random.default_rng(1).random(shape, np.float32))


def bound(module, *inputs, **options):
    params = jax.jit(lambda: module.init(KEY, *inputs, **options))()
    return lambda params: module.apply(params, *inputs, **options), params


def encoder(encode, _):
    return lambda w: encode(w, POINTS, MASK), kernels.init_weights((2, 8, 16), key=KEY)


def decoder_with_its_loss(_):
    decode, params = bound(Decoder(widths=(8,)), uniform(1, 2, 6), (7,), key=KEY)
    return lambda params: kernels.chamfer(decode(params)[0], POINTS, MASK, MASK), params


def trails(skirmish):
    history = skirmish.select(slice(10))
    motion = describe_motion(history, Space.fit([history]), 4, ids_are_true=True)
    network, rows = TrailNetwork(2, 8, 0, 0.0, 2, uses_code=True), len(motion.steps)
    scene = jnp.asarray(POINTS[None]), jnp.asarray(MASK[None]), jax.device_put(motion)
    inputs = *scene, np.zeros(rows, int), jnp.ones((2, rows, 2)), jnp.arange(1, 5)
    weights = kernels.init_weights((2, 8, 16), key=KEY)
    params = jax.jit(lambda: network.init(KEY, weights, *inputs))()
    return lambda both: network.apply(*both, *inputs), (params, weights)


def blender(skirmish):
    network = Blender(Settings(horizon=4, neurons=128), width=8)
    live = Stream(network, None)
    list(live.watch(skirmish.select(slice(10))))
    motion = jax.device_put(live.describe()[0])
    apply, params = bound(network, motion, jnp.zeros(len(motion.pace), bool))
    return lambda params: apply(params).path, params


MODELS = {
    "encoder": functools.partial(encoder, kernels.encode),
    "dense encoder": functools.partial(encoder, kernels.encode_dense),
    "decoder": decoder_with_its_loss,
    "lstm": lambda _: bound(LatentLSTM(4), uniform(2, 3, 6), jnp.arange(5) < 3),
    "convlstm": lambda _: bound(ConvLSTM(2, 3), uniform(1, 3, 6, 6), jnp.arange(3) < 2),
    "trails": trails,
    "forecaster": blender,
}


WITH_ONE_FORM = ("dense encoder", "trails", "forecaster")


@pytest.mark.parametrize("name", [name for name in MODELS if name not in WITH_ONE_FORM])
def test_jvp_grad_and_vmap_agree_in_each_form(name, skirmish, each_form):
    assert_transformations_agree(*MODELS[name](skirmish))


@pytest.mark.thorough
@pytest.mark.parametrize("name", WITH_ONE_FORM)
def test_jvp_grad_and_vmap_agree(name, skirmish):
    assert_transformations_agree(*MODELS[name](skirmish))


def assert_transformations_agree(apply, params):
    direction = jax.tree.map(lambda x: uniform(*x.shape), params)
    moved = jax.tree.map(lambda x, step: x + 0.1 * step, params, direction)

    def total(params):
        return apply(params).sum()

    value, slope = map(float, jax.jit(lambda *x: jax.jvp(total, *x))((moved,), (direction,)))
    both = jax.tree.map(lambda *x: np.stack(x), params, moved)
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(total)))(both)
    products = jax.tree.map(lambda g, step: np.vdot(g[1], step), gradients, direction)
    assert float(values[1]) == pytest.approx(value, rel=1e-4)
    assert sum(jax.tree.leaves(products)) == pytest.approx(slope, rel=1e-3)
    assert slope != 0
