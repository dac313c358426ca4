"""The sampling decoder (figure 5c)."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from hebbjax import kernels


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

        Only the points asked for go through the network, so small sets are cheap.
        """
        sets = codes.shape[1]
        mean, log_variance = jnp.split(codes, 2, axis=-1)
        spread = jnp.exp(0.5 * log_variance)
        noise = jax.random.normal(key, (sets * sum(draws), mean.shape[-1]), codes.dtype)
        boundaries = (sets * np.cumsum(draws[:-1], dtype=int)).tolist()

        def by_slot(rows: Array) -> list[Array]:
            return [part.reshape(sets, -1, rows.shape[1]) for part in jnp.split(rows, boundaries)]

        x = jnp.concatenate(
            [
                (mean[slot, :, None] + spread[slot, :, None] * part).reshape(-1, noise.shape[1])
                for slot, part in enumerate(by_slot(noise))
            ]
        )
        x = kernels.across_devices(x)
        for width in self.widths:
            x = nn.relu(nn.Dense(width)(x))
        slots = by_slot(nn.Dense(self.dim)(x))
        return jnp.stack(
            [jnp.pad(s, ((0, 0), (0, max(draws) - s.shape[1]), (0, 0))) for s in slots]
        )
