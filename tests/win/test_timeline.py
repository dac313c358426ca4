import dataclasses
import random

import numpy as np
import pytest

from hebbjax.win.games import timeline
from tests.data.test_fuzz import attempt, damaged
from tests.data.test_limits import claiming, expect_capped  # noqa: F401
from tests.win import duels


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_timeline_is_refused_or_exact(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "a.npz"
    original = timeline.make_timeline(duels.random_replay(0, samples=40))
    timeline.save_timeline(original, path)
    content = path.read_bytes()
    assert timeline.load_timeline(path).kinds == original.kinds
    for _ in range(200):
        if result := attempt(timeline.load_timeline, path, damaged(content, rng)):
            np.testing.assert_equal(dataclasses.asdict(result), dataclasses.asdict(original))


def test_a_timeline_that_claims_a_huge_array_is_refused(tmp_path, expect_capped):  # noqa: F811
    cache = tmp_path / "cache.npz"
    timeline.save_timeline(timeline.make_timeline(duels.random_replay(0)), cache)
    assert "stints" in np.load(cache)  # As in every work directory so far.
    cache.write_bytes(claiming(cache, "stats", "<f4", (10**11,)))
    load = "__import__('pkgutil').resolve_name('hebbjax.win.games.timeline:load_timeline')"
    expect_capped({f"{load}('cache.npz')": "damaged"})
