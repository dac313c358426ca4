"""The frame-based ConvLSTM that the paper compares against (section IV-D)."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from hebbjax import kernels

type _Layer = dict[str, Array]
type _Carry = tuple[Array, Array, Array]

_CENTRE_SCALE = 2.0
_PIXELS_FOR_LARGE_TILES = 4_096
_MOST_STORED_GATES = 2**29


class ConvLSTM(nn.Module):
    """One convolutional LSTM layer, and a convolution from its state to a logit for each pixel.

    Attributes:
        channels: The depth of the state.
        kernel: The side of both kernels.
        occupancy: The probability that the untrained network gives a pixel.
    """

    channels: int = 32
    kernel: int = 7
    occupancy: float | Array = 0.01

    @nn.compact
    def __call__(
        self, images: Float[Array, "batch time size size"], observed: Bool[Array, " time"]
    ) -> Float[Array, "batch time size size"]:
        """Output t is the logits of frame t + 1. Images that are not `observed` are never read."""
        layers = self.param("gates", self._init_gates), self.param("output", self._init_output)
        # Large tiles save arithmetic, but their kernel takes longer to read than a few pixels do.
        tile = 16 if images[:, 0].size >= _PIXELS_FOR_LARGE_TILES else 8
        tiled = functools.partial(kernels.tiled_convolution, tile=tile)
        return jax.lax.platform_dependent(
            *layers,
            images,
            observed,
            cpu=functools.partial(_roll, tiled),
            default=functools.partial(_roll, kernels.direct_convolution),
        )

    @nn.nowrap
    def _init_gates(self, key: PRNGKeyArray) -> _Layer:
        shape = (self.kernel, self.kernel, 1 + self.channels, 4 * self.channels)
        key, centre_key = jax.random.split(key)
        # Images are almost empty, so at the usual scale they would barely move a gate. A large
        # weight on the pixel itself, and forget gates that start open, speed up early learning.
        centre = _CENTRE_SCALE * jax.random.normal(centre_key, shape[-1:], jnp.float32)
        kernel = nn.initializers.lecun_normal()(key, shape, jnp.float32)
        return {
            "kernel": kernel.at[self.kernel // 2, self.kernel // 2, 0].set(centre),
            "bias": jnp.repeat(jnp.array([0.0, 1.0, 0.0, 0.0], jnp.float32), self.channels),
        }

    @nn.nowrap
    def _init_output(self, key: PRNGKeyArray) -> _Layer:
        shape = self.kernel, self.kernel, self.channels, 1
        kernel = nn.initializers.lecun_normal()(key, shape, jnp.float32)
        log_odds = jnp.log(self.occupancy / (1 - self.occupancy))
        return {"kernel": kernel, "bias": jnp.full(1, log_odds, jnp.float32)}


def _roll(
    convolution: Callable[[Array], kernels.Convolution],
    gates: _Layer,
    output: _Layer,
    images: Float[Array, "batch time size size"],
    observed: Bool[Array, " time"],
) -> Float[Array, "batch time size size"]:
    to_gates, to_logits = convolution(gates["kernel"]), convolution(output["kernel"])

    def step(carry: _Carry, given: tuple[Array, Array]) -> tuple[_Carry, Array]:
        (cell, hidden, predicted), (image, seen) = carry, given
        x = jnp.concatenate([jnp.where(seen, image, predicted)[..., None], hidden], axis=-1)
        drive = checkpoint_name(to_gates(x) + gates["bias"][None, None, None], "stored")
        input_gate, forget_gate, candidate, output_gate = jnp.split(drive, 4, axis=-1)
        cell = nn.sigmoid(forget_gate) * cell + nn.sigmoid(input_gate) * jnp.tanh(candidate)
        hidden = nn.sigmoid(output_gate) * jnp.tanh(cell)
        logits = checkpoint_name(to_logits(hidden)[..., 0] + output["bias"][0], "stored")
        return (cell, hidden, nn.sigmoid(logits)), logits

    # The backward pass redoes what is cheap. Past 2 GB of gates, it redoes the convolutions too.
    fits = images.size * len(gates["bias"]) <= _MOST_STORED_GATES
    policy: Any = jax.checkpoint_policies.save_only_these_names("stored") if fits else None
    blank = jnp.zeros((*images[:, 0].shape, output["kernel"].shape[2]), images.dtype)
    _, logits = jax.lax.scan(
        jax.checkpoint(step, prevent_cse=False, policy=policy),
        (blank, blank, blank[..., 0]),
        (images.swapaxes(0, 1), observed),
    )
    return logits.swapaxes(0, 1)
