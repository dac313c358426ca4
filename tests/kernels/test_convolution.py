import jax
import numpy as np
import pytest

from hebbjax import kernels


def by_hand(kernel, images):
    reach = len(kernel) // 2
    padded = np.pad(images, ((0, 0), (reach, reach), (reach, reach), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[:2], axis=(1, 2))
    return np.einsum("byxcij,ijco->byxo", windows, kernel)


@pytest.mark.parametrize(
    ("height", "width", "taps", "tile"),
    [(32, 16, 7, 16), (19, 9, 7, 8), (2, 3, 7, 16), (6, 6, 1, 4), (12, 11, 3, 5), (9, 20, 9, 4)],
)
def test_tiles_give_the_values_and_gradients_of_a_direct_convolution(height, width, taps, tile):
    rng = np.random.default_rng(0)
    kernel = rng.standard_normal((taps, taps, 3, 2), np.float32)
    images = rng.standard_normal((2, height, width, 3), np.float32)
    pull = rng.standard_normal((2, height, width, 2), np.float32)

    def results(convolution, **options):
        def run(kernel, images):
            values, back = jax.vjp(lambda k, x: convolution(k, **options)(x), kernel, images)
            return values, *back(pull)

        return jax.jit(run)(kernel, images)

    expected = results(kernels.direct_convolution)
    np.testing.assert_allclose(expected[0], by_hand(kernel, images), atol=1e-4)
    for got, wanted in zip(results(kernels.tiled_convolution, tile=tile), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5 * np.abs(wanted).max())
