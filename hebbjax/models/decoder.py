"""The sampling decoder (figure 5c)."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from hebbjax import kernels

# Products are faster on rows of whole cache lines.
_CACHE_LINE = 16


class Decoder(nn.Module):
    """Reads a code as a mean and a log-variance, and maps each draw to one point.

    The paper's figure is unavailable, so the sizes are inferred from its Table III.
    """

    dim: int = 2
    widths: Sequence[int] = (256, 128, 32)

    @nn.compact
    def __call__(
        self, codes: Float[Array, "slots sets neurons"], draws: Sequence[int], *, key: PRNGKeyArray
    ) -> Float[Array, "slots sets points dim"]:
        """Draws `draws[i]` points for each set in slot i, and pads them all to the most.

        Only the points asked for go through the network, so small sets are cheap. All sets share
        their noise, which is slow to make. That changes no one set's distribution.
        """
        mean, log_variance = jnp.split(codes.swapaxes(1, 2)[..., None], 2, axis=1)
        spread = jnp.exp(0.5 * log_variance)
        noise = jax.random.normal(key, (max(draws), mean.shape[1]), codes.dtype)
        noise = jax.lax.optimization_barrier(noise.T)  # Or each set would transpose it again.
        parts = [
            (mean[slot] + spread[slot] * noise[:, None, :count]).reshape(len(noise), -1)
            for slot, count in enumerate(draws)
        ]
        points = codes.shape[1] * sum(draws)
        x = jnp.hstack([*parts, jnp.zeros((len(noise), -points % _CACHE_LINE), codes.dtype)])
        x = kernels.across_devices(x, axis=1)
        for depth, width in enumerate((*self.widths, self.dim)):
            x = _Dense(width, name=f"Dense_{depth}")(nn.relu(x) if depth else x)
        return stack_slots(x.T[:points], draws, codes.shape[1])


class _Dense(nn.Module):
    """`nn.Dense` with the points last, where XLA's CPU backend is fast for the gradient too."""

    width: int

    @nn.compact
    def __call__(self, x: Float[Array, "inputs points"]) -> Float[Array, "width points"]:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (len(x), self.width))
        bias = self.param("bias", nn.initializers.zeros, (self.width,))
        return kernel.T @ x + bias[:, None]


def stack_slots(
    rows: Float[Array, "rows *value"], capacities: Sequence[int], sets: int = 1
) -> Float[Array, "slots {sets} points *value"]:
    """Rows that hold `sets` times `capacities[i]` points for slot i, padded to the most."""
    slots = jnp.split(rows, (sets * np.cumsum(capacities[:-1], dtype=int)).tolist())
    padded = []
    for slot, count in zip(slots, capacities, strict=True):
        padding = [(0, 0), (0, max(capacities) - count)] + [(0, 0)] * (rows.ndim - 1)
        padded.append(jnp.pad(slot.reshape(sets, count, *rows.shape[1:]), padding))
    return jnp.stack(padded)
