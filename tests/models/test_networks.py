import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from hebbjax.models.decoder import Decoder
from hebbjax.models.latent_lstm import LatentLSTM

KEY = jax.random.key(0)


def count(init):
    return sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(init)))


def test_parameter_counts():
    codes = jnp.zeros((1, 1, 256))
    assert count(lambda: Decoder().init(KEY, codes, (1,), key=KEY)) == 70_114
    assert count(lambda: LatentLSTM().init(KEY, codes, jnp.ones(1, bool))) == 66_112


def test_each_set_is_drawn_from_its_own_code():
    means = jax.random.normal(KEY, (2, 3, 4))
    codes = jnp.concatenate([means, jnp.full_like(means, -100)], axis=-1)
    decoder = Decoder(widths=())
    drawn, params = decoder.init_with_output(KEY, codes, (1, 5), key=KEY)
    expected = means @ params["params"]["Dense_0"]["kernel"]
    np.testing.assert_allclose(drawn[:, :, 0], expected, atol=1e-5)
    np.testing.assert_allclose(drawn[1, :, 4], expected[1], atol=1e-5)


def test_the_lstm_feeds_on_its_own_predictions_and_never_reads_the_future():
    lstm, observed = LatentLSTM(4), jnp.arange(5) < 3
    codes = jax.random.uniform(KEY, (2, 5, 6))
    predicted, params = lstm.init_with_output(KEY, codes.at[:, 3:].set(jnp.nan), observed)
    fed_back = codes.at[:, 3:].set(predicted[:, 2:4])
    np.testing.assert_allclose(
        lstm.apply(params, fed_back, jnp.ones(5, bool)), predicted, atol=1e-6
    )


def test_the_lstm_is_flaxs_cell_between_two_dense_layers():
    lstm, codes = LatentLSTM(4), jax.random.uniform(KEY, (2, 3, 6))
    params = jax.tree.map(lambda x: x + 0.1, lstm.init(KEY, codes, jnp.ones(3, bool)))

    def apply(name, module, *inputs):
        return module.apply({"params": params["params"][name]}, *inputs)

    state, expected = (jnp.zeros((2, 4)),) * 2, []
    for time in range(5):
        x = apply("read", nn.Dense(4), codes[:, time] if time < 3 else expected[-1])
        state, hidden = apply("cell", nn.OptimizedLSTMCell(4), state, x)
        expected.append(apply("write", nn.Dense(6), hidden))
    got = lstm.apply(params, codes, jnp.arange(5) < 3, jax.nn.one_hot(jnp.array([[4, 1]] * 2), 5))
    np.testing.assert_allclose(got, jnp.stack([expected[4], expected[1]], axis=1), atol=1e-6)
