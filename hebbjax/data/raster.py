"""Point sets as the paper's binary images."""

import numpy as np
from jaxtyping import Bool, Float, Int

PAPER_SIZE = 256


def rasterise(
    points: Float[np.ndarray, "*batch points 2"],
    mask: Bool[np.ndarray, "*batch points"] | None = None,
    size: int = PAPER_SIZE,
) -> Bool[np.ndarray, "*batch size size"]:
    """Marks the pixel nearest to each point of the unit square, as `image[y, x]`.

    0 is the centre of the first pixel and 1 of the last, so for game data from `Space.to_model`,
    a pixel is one map cell. Points that are masked out or off the image leave no mark.

    Args:
        points, mask: Padded sets, and which points are live. Without a mask, all are.
        size: The side of an image.

    Returns:
        A binary image for each set.

    Examples:
        >>> from hebbjax.data.raster import rasterise
        >>> rasterise(np.array([[0.0, 0.0], [1.0, 0.4]]), size=3).astype(int).tolist()
        [[1, 0, 0], [0, 0, 1], [0, 0, 0]]
    """
    pixels = nearest_pixels(points, size)
    shown = pixels >= 0 if mask is None else (pixels >= 0) & mask
    images = np.zeros((*points.shape[:-2], size * size), bool)
    images[(*np.nonzero(shown)[:-1], pixels[shown])] = True
    return images.reshape(*points.shape[:-2], size, size)


def nearest_pixels(
    points: Float[np.ndarray, "*batch points 2"], size: int
) -> Int[np.ndarray, "*batch points"]:
    """Each point's place in the flattened image, or -1 if it is off the image."""
    if points.ndim < 2 or points.shape[-1] != 2:
        raise ValueError(f"points must have shape (..., points, 2), not {points.shape}")
    pixels = np.floor(points.astype(np.float64) * (size - 1) + 0.5)
    inside = np.all((pixels >= 0) & (pixels < size), axis=-1, keepdims=True)
    return np.where(inside, pixels, (-1, 0)).astype(np.intp) @ (1, size)


def pixel_centres(size: int) -> Float[np.ndarray, "pixels 2"]:
    """The point of the unit square that each place in the flattened image stands for."""
    y, x = np.divmod(np.arange(size * size), size)
    return np.stack([x, y], axis=1) / max(size - 1, 1)
