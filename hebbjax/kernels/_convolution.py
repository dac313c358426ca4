"""Convolutions that keep an image's size, for a kernel that is applied many times."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

type Convolution = Callable[[Array], Array]
"""From (batch, height, width, inputs) to (batch, height, width, outputs), padding with zeros."""


def direct_convolution(kernel: Float[Array, "taps taps inputs outputs"]) -> Convolution:
    """XLA's own. On a CPU, its gradient is many times slower inside a loop than outside."""
    return lambda images: jax.lax.conv_general_dilated(
        images, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def tiled_convolution(
    kernel: Float[Array, "taps taps inputs outputs"], tile: int = 16
) -> Convolution:
    """The same, by Fourier transforms of overlapping tiles (overlap-save).

    Every part is a real matrix product, so the gradient is as fast inside a loop as outside. A
    7 by 7 kernel costs 3.1 multiplications a pixel and pair of channels in place of 49, plus the
    transforms. The kernel's own transform is taken here, so call this outside the loop.

    Args:
        tile: The side of the square of outputs that one transform gives.
    """
    taps, _, inputs, outputs = kernel.shape
    tile = max(tile, taps - 1)
    span = tile + taps - 1
    down, across, of_kernel, back_across, back_down = _transforms(tile, taps)
    spectrum = (of_kernel @ kernel.reshape(taps**2, -1)).reshape(-1, inputs, outputs)

    def convolve(images: Array) -> Array:
        batch, height, width, _ = images.shape
        x = _overlapping_tiles(images, tile, taps)
        grid = x.shape[2:5]
        # Each product works on the leading axes, so nothing is transposed in between.
        x = (down @ x.reshape(span, -1)).reshape(len(across), 2 * span, -1)
        x = (across @ x).reshape(len(spectrum), -1, inputs)
        x = (x @ spectrum).reshape(len(across), 3 * span, -1)
        x = back_down @ (back_across @ x).reshape(2 * len(across), -1)
        x = x.reshape(tile, tile, *grid, outputs).transpose(2, 3, 0, 4, 1, 5)
        return x.reshape(batch, grid[1] * tile, grid[2] * tile, outputs)[:, :height, :width]

    return convolve


def _overlapping_tiles(
    images: Float[Array, "batch height width channels"], tile: int, taps: int
) -> Float[Array, "span span batch rows columns channels"]:
    """Each tile with the border that the kernel reads. A gather's gradient would scatter."""
    batch, height, width, channels = images.shape
    rows, columns, before = -(-height // tile), -(-width // tile), (taps - 1) // 2
    below, right = (rows + 1) * tile - height - before, (columns + 1) * tile - width - before
    x = jnp.pad(images, ((0, 0), (before, below), (before, right), (0, 0)))
    x = x.reshape(batch, rows + 1, tile, columns + 1, tile, channels).transpose(2, 4, 0, 1, 3, 5)
    x = jnp.concatenate([x[:, :, :, :-1], x[: taps - 1, :, :, 1:]], axis=0)
    return jnp.concatenate([x[:, :, :, :, :-1], x[:, : taps - 1, :, :, 1:]], axis=1)


@functools.cache
def _transforms(tile: int, taps: int) -> tuple[np.ndarray, ...]:
    """The matrices of `tiled_convolution`.

    A complex number is kept as its two parts, and for the product with the kernel also as their
    sum: (a + ib)(c + id) = (1 - i) ac - (1 + i) bd + i (a + b)(c + d) takes three multiplications.
    """
    span = tile + taps - 1
    half = span // 2 + 1  # The other frequencies of a real signal mirror these.
    dft = np.fft.fft(np.eye(span))
    down = np.stack([dft[:half].real, dft[:half].imag], axis=1).reshape(2 * half, span)
    z = np.concatenate([dft, 1j * dft], axis=1)
    across = np.stack([z.real, z.imag, z.real + z.imag], axis=1).reshape(3 * span, 2 * span)
    # Conjugated, because a network's convolution does not flip its kernel.
    z = np.einsum("ui,vj->uvij", dft[:half, :taps], dft[:, :taps]).conj()
    of_kernel = np.stack([z.real, z.imag, z.real + z.imag], axis=2).reshape(-1, taps**2)
    z = np.kron(dft[:tile].conj(), [1 - 1j, -1 - 1j, 1j]) / span
    back_across = np.concatenate([z.real, z.imag])
    back_down = np.fft.irfft(np.kron(np.eye(half), [1, 1j]), span, axis=0)[:tile]
    forth, back = (np.tile(m, (half, 1, 1)) for m in (across, back_across))
    return tuple(m.astype(np.float32) for m in (down, forth, of_kernel, back, back_down))
