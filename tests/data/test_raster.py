import numpy as np
import pytest

from hebbjax.data.raster import nearest_pixels, pixel_centres, rasterise


def test_a_pixel_is_the_nearest_map_cell():
    cells = np.array([[0, 0], [255, 3], [10.4, 20.6], [10.1, 21.2]])
    image = rasterise(cells / 255)
    assert (image.shape, image.dtype) == ((256, 256), bool)
    assert np.argwhere(image).tolist() == [[0, 0], [3, 255], [21, 10]]


def test_batches_ignore_padding_and_points_off_the_image():
    points = np.array([[[0, 1], [np.nan, 0], [1, 1]], [[-0.5, 0], [1e30, np.inf], [0.5, 0]]])
    mask = np.array([[True, False, False], [True, True, True]])
    assert np.argwhere(rasterise(points, mask, size=3)).tolist() == [[0, 2, 0], [1, 0, 1]]


def test_an_empty_frame_is_blank():
    assert not rasterise(np.zeros((0, 2))).any()


def test_points_must_be_planar():
    with pytest.raises(ValueError, match="must have shape"):
        rasterise(np.zeros((4, 3)))


def test_each_pixel_is_nearest_to_its_own_centre():
    assert nearest_pixels(pixel_centres(5), 5).tolist() == list(range(25))
    assert pixel_centres(5)[7].tolist() == [0.5, 0.25]
