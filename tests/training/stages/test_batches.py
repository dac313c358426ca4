import jax
import numpy as np
import pytest

from hebbjax import Recording
from hebbjax.data.space import Space
from hebbjax.training.stages.batches import FrameTable, Sampler


@pytest.mark.parametrize("items", [3, 8, 37])
def test_every_item_is_equally_likely_and_fits_its_slot(items):
    sizes = np.random.default_rng(0).integers(1, 50, items)
    sampler = Sampler.of(np.arange(items), sizes, 8)
    batches = np.asarray(jax.vmap(sampler.draw)(jax.random.split(jax.random.key(0), 4000)))
    assert (sizes[batches] <= sampler.capacities).all()
    np.testing.assert_allclose(np.bincount(batches.ravel()), batches.size / items, rtol=0.15)


def test_a_table_returns_its_frames():
    recording = Recording.from_frames([[[2, 4], [6, 8]], [], [[10, 0]]])
    table = FrameTable.of([recording, recording], Space((0, 0), 2, "", None))
    points, mask = table.padded(jax.numpy.array([5, 1, 0]))
    assert mask.tolist() == [[True, False], [False, False], [True, True]]
    assert points[mask].tolist() == [[5, 0], [1, 2], [3, 4]]
