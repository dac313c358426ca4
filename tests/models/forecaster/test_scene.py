"""The forecaster's pure step."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hebbjax.models.forecaster import network, scene
from hebbjax.models.forecaster.motion import describe
from tests.accelerators import assert_host_never_waits

SETTINGS, POINTS = scene.Settings(dim=3, horizon=3, neurons=32), 12
BLENDER = network.Blender(SETTINGS, width=8)


@pytest.fixture(scope="module")
def frames():
    """Two scenes of five frames, in which points go straight."""
    rng, shape = np.random.default_rng(0), (2, 5, POINTS)
    starts, steps = rng.normal(size=(2, 2, 1, POINTS, 3))
    points = (30 * starts + steps * np.arange(5)[:, None, None]).astype("f")
    labels, ids = np.zeros((*shape, 4), "f"), np.zeros(shape, np.int32)
    return scene.Frame(
        points, np.ones(shape, bool), labels, ids, np.zeros((2, 5), bool), 0 * points
    )


@pytest.fixture(scope="module")
def params():
    def init():
        motion = describe(SETTINGS, scene.init_scene(SETTINGS, POINTS), False)
        return BLENDER.init(jax.random.key(0), motion, jnp.zeros(POINTS, bool))

    return jax.jit(init)()


def watch(params, frames):
    def step(state, frame):
        state = scene.observe(SETTINGS, state, frame)
        return state, network.forecast(BLENDER, params, state).path

    return jax.lax.scan(step, scene.init_scene(SETTINGS, POINTS), frames)


def test_scan_and_vmap_give_what_a_loop_does(params, frames, each_form):
    states, paths = jax.jit(jax.vmap(functools.partial(watch, params)))(frames)
    state = jax.tree.map(np.asarray, scene.init_scene(SETTINGS, POINTS))
    for t in range(5):
        state = scene.observe(SETTINGS, state, jax.tree.map(lambda x, t=t: x[1, t], frames))
    np.testing.assert_allclose(paths[1, -1], network.forecast(BLENDER, params, state)[0], atol=1e-4)
    np.testing.assert_allclose(states.memory.weights[1], state.memory.weights, atol=1e-4)
    assert state.tracks.lengths.tolist() == [5] * POINTS


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_an_accelerator_never_makes_the_host_wait(params, frames, platform):
    assert_host_never_waits(jax.jit(watch), platform, params, jax.tree.map(lambda x: x[0], frames))
