import numpy as np
import pytest

from hebbjax.data import MAP_CELLS, simulate
from hebbjax.data.simulator.skirmish import UNIT_TYPES
from hebbjax.errors import InputError


@pytest.fixture(scope="module")
def small():
    return simulate(frames=1500, max_units=80)


def tracks(recording, workers):
    is_worker = recording.types == recording.type_names.index("worker")
    ids = np.unique(recording.ids[is_worker == workers])
    return [recording.points[recording.ids == unit] for unit in ids]


def test_defaults_give_the_papers_size():
    game = simulate()
    assert (len(game), game.spacing, game.counts.max()) == (11_000, 0.2, 400)
    assert 140 <= np.median(game.counts) <= 180
    assert (game.origin, game.unit) == ("simulated", MAP_CELLS)
    assert np.all((game.bounds[0] <= game.points) & (game.points <= game.bounds[1]))


def test_seed_decides_the_battle_and_frames_only_its_length(small):
    short = simulate(frames=200, max_units=80)
    np.testing.assert_array_equal(short.points, small.points[: len(short.points)])
    assert simulate(frames=200, max_units=80, seed=1).digest() != short.digest()


def test_small_battle_has_births_and_deaths_on_both_sides(small):
    for owner in (1, 2):
        everyone = set(small.ids[small.owners == owner])
        assert len(everyone - set(small.ids[small.rows(0)])) >= 20
        assert len(everyone - set(small.ids[small.rows(len(small) - 1)])) >= 20


def test_soldiers_march_while_workers_shuttle(small):
    assert np.median([np.ptp(track, axis=0).max() for track in tracks(small, False)]) > 25
    for track in tracks(small, True):
        assert np.ptp(track, axis=0).max() < 6
    walked = [np.linalg.norm(np.diff(track, axis=0), axis=1).sum() for track in tracks(small, True)]
    assert np.median(walked) > 100


@pytest.mark.parametrize(("spacing", "max_units"), [(0.05, 4), (0.2, 81), (2.0, 5)])
def test_no_unit_outruns_the_fastest_type(spacing, max_units):
    game = simulate(frames=300, spacing=spacing, max_units=max_units)
    steps = np.concatenate([np.diff(t, axis=0) for t in tracks(game, True) + tracks(game, False)])
    fastest = max(unit.speed for unit in UNIT_TYPES)
    assert 2 * spacing < np.linalg.norm(steps, axis=1).max() <= fastest * spacing + 1e-3
    assert game.counts.max() <= max_units


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frames": 0}, "number of frames"),
        ({"frames": 10**9}, "number of frames"),
        ({"max_units": 1}, "number of units"),
        ({"spacing": float("nan")}, "spacing"),
        ({"spacing": 1e6}, "spacing"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(**arguments)


def test_wanderers_range_from_brownian_to_straight():
    recording = simulate(frames=200, max_units=60, scene="wanderers")
    steps = np.diff(recording.frames(), axis=0)
    cosines = np.sum(steps[1:] * steps[:-1], axis=2)
    cosines /= np.linalg.norm(steps[1:], axis=2) * np.linalg.norm(steps[:-1], axis=2)
    assert np.median(cosines, axis=0).min() < 0.1
    assert np.median(cosines, axis=0).max() > 0.99
    assert len(np.unique(recording.ids)) > 60
