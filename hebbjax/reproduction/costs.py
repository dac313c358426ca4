"""What one prediction costs: the paper's Table III."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data.raster import PAPER_SIZE
from hebbjax.evaluation.timing import median_seconds
from hebbjax.models.conv_lstm import ConvLSTM
from hebbjax.models.decoder import Decoder
from hebbjax.models.latent_lstm import LatentLSTM

type Costs = dict[str, dict[str, float]]
"""Each network's counts and latency, by name."""

PAPER_POINTS = 159
"""The size of set at which the paper's counts of activations come out."""

_TIMED_SECONDS = 0.5


class Part(NamedTuple):
    """A network, as `apply(init(key), input_shape)`.

    Attributes:
        input_shape: The shape of its input for one prediction.
        positions: How many times each of its matrices is applied.
        activations: From its matrices, the outputs of its layers and activation functions.
    """

    init: Callable[[PRNGKeyArray], PyTree]
    apply: Callable[[PyTree, Array], PyTree]
    input_shape: tuple[int, ...]
    positions: int
    activations: Callable[[list[Array]], int]


def parts(config: ConfigDict, points: int = PAPER_POINTS) -> dict[str, Part]:
    """The networks that `config` describes, with the ConvLSTM on the paper's grid."""
    widths, seen, key = config.encoder.widths, jnp.ones(1, bool), jax.random.key(0)
    lstm, decoder = LatentLSTM(config.lstm.width), Decoder(2, config.decoder.widths)
    conv_lstm = ConvLSTM(config.convlstm.channels, config.convlstm.kernel)
    code, pixels = (1, 1, widths[-1]), PAPER_SIZE**2
    return {
        "Encoder": Part(
            lambda key: kernels.init_weights((2, *widths), key=key),
            lambda weights, x: kernels.encode(weights, x, jnp.ones((1, points), bool)),
            (1, points, 2),
            points,
            lambda matrices: 2 * points * sum(m.shape[0] for m in matrices) + widths[-1],
        ),
        "LSTM": Part(
            lambda key: lstm.init(key, jnp.zeros(code), seen),
            lambda params, x: lstm.apply(params, x, seen),
            code,
            1,
            # A gate has two matrices, and two activations: its sum, and its function's output.
            lambda matrices: sum(m.shape[-1] for m in matrices),
        ),
        "Decoder": Part(
            lambda key: decoder.init(key, jnp.zeros(code), (1,), key=key),
            lambda params, x: decoder.apply(params, x, (points,), key=key),
            code,
            points,
            # The noise and the sample are half a code each. The last layer is linear.
            lambda matrices: points * (widths[-1] + 2 * sum(m.shape[-1] for m in matrices) - 2),
        ),
        "ConvLSTM": Part(
            lambda key: conv_lstm.init(key, jnp.zeros((1, 1, 8, 8)), seen),
            lambda params, x: conv_lstm.apply(params, x, seen),
            (1, 1, PAPER_SIZE, PAPER_SIZE),
            pixels,
            lambda matrices: 2 * pixels * sum(m.shape[-1] for m in matrices),
        ),
    }


def count(part: Part) -> dict[str, float]:
    """By the paper's method: two FLOPs for each weight of a dense or convolutional layer used."""
    leaves = jax.tree.leaves(jax.eval_shape(part.init, jax.random.key(0)))
    matrices = [leaf for leaf in leaves if leaf.ndim > 1]
    return {
        "parameters": sum(leaf.size for leaf in leaves),
        "activations": part.activations(matrices),
        "flops": 2 * part.positions * sum(matrix.size for matrix in matrices),
    }


def measure(part: Part) -> dict[str, float]:
    """XLA's count for the code as compiled, and its latency on the default device."""
    key = jax.random.key(0)
    arguments = jax.jit(part.init)(key), jax.random.uniform(key, part.input_shape)
    compiled: Any = jax.jit(part.apply).lower(*arguments).compile()
    jax.block_until_ready(compiled(*arguments))
    seconds = median_seconds(lambda: jax.block_until_ready(compiled(*arguments)), _TIMED_SECONDS)
    return {"xla_flops": compiled.cost_analysis()["flops"], "latency_ms": 1e3 * seconds}


def compare_costs(config: ConfigDict) -> Costs:
    """Each part's costs, with the three that make the paper's model also added up as "Total"."""
    costs = {name: count(part) | measure(part) for name, part in parts(config).items()}
    frame_based = costs.pop("ConvLSTM")
    total = {name: sum(part[name] for part in costs.values()) for name in frame_based}
    return costs | {"Total": total, "ConvLSTM": frame_based}
