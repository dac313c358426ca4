import jax.numpy as jnp
import numpy as np
import pytest

from hebbjax.models.forecaster import linking
from hebbjax.models.forecaster.network import Blender
from hebbjax.models.forecaster.scene import Settings
from hebbjax.models.forecaster.stream import Stream


def links(frames):
    live = Stream(Blender(Settings(), width=8), None)
    for frame in frames:
        live.observe(frame)
    return live.links().tolist()


def test_two_files_pass_through_each_other():
    east, west = (
        [[[x + sign * t, y] for x in (0, 3, 6)] for t in range(9)]
        for sign, y in [(1, 0), (-1, 0.1)]
    )
    frames = np.concatenate([east, np.add(west, [14.5, 0])], axis=1)
    for end in range(3, 10):
        assert links(frames[:end]) == list(range(6))


def test_a_file_of_walkers_goes_on_as_its_first_leaves_and_another_enters():
    assert links([[[t % 10 + x, 0] for x in (0, 10, 20)] for t in range(11)]) == [-1, 0, 1]


def test_a_worker_turns_back_beside_one_that_stands():
    shuttle = [0, 0, 1, 2, 1] * 4
    assert links([[[x, 0], [2.6, 0.1]] for x in shuttle]) == [0, 1]


def test_a_birth_far_from_a_death_starts_a_track_and_a_lone_fast_point_keeps_its_own():
    walkers = [[[t, 10 * row] for row in range(20)] for t in range(6)]
    assert links([*walkers[:5], [[50, 95], *walkers[5][1:]]]) == [-1, *range(1, 20)]
    assert links([[*frame, [8 * t, 900]] for t, frame in enumerate(walkers)]) == list(range(21))


def test_ids_link_only_to_live_rows():
    before, live = jnp.array([7, 3, 0, 9]), jnp.array([True, True, False, True])
    assert linking.link_by_id(before, live, jnp.array([9, 0, 7, 11])).tolist() == [3, -1, 0, -1]


@pytest.mark.parametrize("unit", [1e-3, 1, 40])
def test_the_stride_is_a_brisk_step_whatever_stands_still(unit):
    steps = unit * np.append(np.zeros(500), np.linspace(0.01, 1, 100))
    histogram = linking.count_steps(jnp.zeros(linking.STEP_BINS), jnp.asarray(steps))
    assert linking.stride_of(histogram) == pytest.approx(0.9 * unit, rel=0.03)
