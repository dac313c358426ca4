"""Reconstruction, on scripted games and on real ones."""

import dataclasses

import numpy as np
import pytest

from hebbjax.data.recording import MAP_CELLS
from hebbjax.data.sc2 import accuracy, catalogue
from hebbjax.data.sc2.reconstruct import frame_loops, motion, play_back, reconstruct
from hebbjax.data.sc2.replay import Replay, ReplayHeader, read_events
from hebbjax.data.sc2.replay.events import (
    RIGHT_CLICK,
    Birth,
    Completion,
    Death,
    Fixes,
    Order,
    OwnerChange,
    Sighting,
    TypeChange,
    Upgrade,
)
from hebbjax.errors import InputError

HEADER = ReplayHeader(
    version="4.10.0.75689",
    base_build=75689,
    data_version=None,
    map_name="Plain",
    map_size=(120, 100),
    loops=1120,
    races=("Terran", "Zerg"),
    is_1v1=True,
    winner=1,
    has_tracker_events=True,
)
LOOPS = frame_loops(HEADER.loops, 0.2)
HOME = 10 + 10j
MARINE = Birth(0, 1, "marine", 1, HOME)


def game(*events):
    return Replay(HEADER, tuple(sorted(events, key=lambda event: event.loop)))


def click(loop, units, at, ability=RIGHT_CLICK, **fields):
    return Order(loop, 1, tuple(units), ability, at, **fields)


def track(*events):
    """The first unit's place in each frame, or NaN where it is absent."""
    recording = play_back(game(*events))
    places = np.full(len(recording), np.nan, complex)
    rows = recording.ids == 0
    frames = np.repeat(np.arange(len(recording)), recording.counts)
    places[frames[rows]] = recording.points[rows] @ [1, 1j]
    return places


def near(at, cells=1):
    return pytest.approx(at, abs=cells)


def labelled_rows(recording, frames):
    rows = slice(recording.offsets[frames])
    types = np.array(recording.type_names)[recording.types[rows]]
    columns = recording.points[rows], recording.ids[rows], recording.owners[rows], types
    return [recording.offsets[: frames + 1], *columns]


def assert_causal(replay, cuts):
    whole = play_back(replay)
    for cut in cuts:
        earlier = tuple(event for event in replay.events if event.loop <= cut)
        assert len(earlier) < len(replay.events)
        part = play_back(Replay(dataclasses.replace(replay.header, loops=cut), earlier))
        np.testing.assert_equal(labelled_rows(part, len(part)), labelled_rows(whole, len(part)))


def test_frames_follow_the_faster_clock():
    assert frame_loops(27, 0.2).tolist() == [0, 4, 9, 13, 18, 22, 27]


@pytest.mark.parametrize("spacing", [0, -1, 0.01, float("nan")])
def test_a_bad_spacing_is_refused(spacing):
    with pytest.raises(InputError, match="spacing"):
        play_back(game(MARINE), spacing)


def test_only_the_players_mobile_units_are_recorded():
    others = ("barracks", "larva", "beaconarmy", "adeptphaseshift", "neverseenbefore")
    recording = play_back(
        game(
            MARINE,
            Birth(0, 2, "ghostalternate", 2, 90 + 90j),
            Birth(0, 3, "zergling", 0, 50j),
            *(Birth(0, 10 + i, name, 1, HOME) for i, name in enumerate(others)),
            TypeChange(5, 1, "neverseenbefore"),
            click(9, [1, 14, 999], 30 + 10j, target=998),
            Death(20, 997, HOME, killer=996),
        )
    )
    assert (recording.origin, recording.unit) == ("reconstructed", MAP_CELLS)
    assert recording.bounds.tolist() == [[0, 0], [120, 100]]
    assert recording.type_names == ("ghost", "marine")
    assert set(zip(recording.owners, recording.types, strict=True)) == {(1, 1), (2, 0)}


def test_a_game_without_units_has_empty_frames():
    assert play_back(game()).counts.tolist() == [0] * len(LOOPS)


def test_a_unit_lives_from_birth_to_death():
    places = track(MARINE._replace(loop=100), Death(200, 1, HOME))
    np.testing.assert_array_equal(np.isfinite(places), (LOOPS >= 100) & (LOOPS < 200))


def test_a_unit_can_change_sides():
    recording = play_back(game(MARINE, OwnerChange(100, 1, 2)))
    np.testing.assert_array_equal(recording.owners, np.where(LOOPS < 100, 1, 2))


def test_a_flier_travels_at_its_speed():
    places = track(Birth(0, 1, "mutalisk", 1, HOME), click(0, [1], 110 + 10j))
    assert places[50] == near(HOME + 56, 0.02)  # 5.6 cells a second, for ten seconds.
    assert places[-1] == 110 + 10j


@pytest.mark.parametrize(
    ("boost", "factor"),
    [(Upgrade(0, 1, "zerglingmovementspeed"), 1.6), (Birth(0, 9, "creeptumor", 1, 15 + 10j), 1.3)],
)
def test_upgrades_and_creep_speed_a_unit_up(boost, factor):
    run = Birth(0, 1, "zergling", 1, HOME), click(224, [1], 110 + 10j)
    assert (track(*run, boost)[55] - HOME) / (track(*run)[55] - HOME) == near(factor, 0.01)


def pace(name, *events):
    """The first unit's speed as the game's editor gives it, with any allowance for detours."""
    places = track(Birth(0, 1, name, 1, HOME), click(224, [1], 110 + 10j), *events)
    return abs(places[60] - places[50]) / (LOOPS[60] - LOOPS[50]) * 16


@pytest.mark.parametrize(
    ("name", "upgrade", "factor"),
    [
        ("medivac", "medivacincreasespeedboost", 1.18),
        ("voidray", "voidrayspeedupgrade", 1.33),
        ("lurkermp", "diggingclaws", 1.1),
        ("zealot", "charge", 1.5),
        ("hydralisk", "hydraliskspeed", 1.25),
        ("hydralisk", "hydraliskspeedupgrade", 1.25),
    ],
)
def test_an_upgrade_speeds_up_its_type(name, upgrade, factor):
    assert pace(name, Upgrade(0, 1, upgrade)) / pace(name) == near(factor, 0.01)


@pytest.mark.parametrize(
    ("name", "upgrade", "factor"),
    [
        ("hydralisk", "evolvemuscularaugments", 1.3),
        ("ultralisk", "anabolicsynthesis", 1.3),
        ("roach", "glialreconstitution", 1.3 * 1.33),
        ("locustmp", "none", 1.4),
    ],
)
def test_some_upgrades_do_nothing_on_creep(name, upgrade, factor):
    creep = Birth(0, 9, "creeptumor", 1, 15 + 10j)
    assert pace(name, creep, Upgrade(0, 1, upgrade)) / pace(name) == near(factor, 0.01)


def test_burrowing_slows_an_infestor_and_stops_a_zergling():
    assert pace("infestorburrowed") / pace("infestor") == near(2.0 / 2.25, 0.01)
    assert pace("zerglingburrowed") == 0


def test_an_infested_terran_is_recorded_from_its_egg_on():
    egg = Birth(0, 1, "infestedterransegg", 1, HOME)
    recording = play_back(game(egg, TypeChange(80, 1, "infestorterran")))
    assert recording.type_names[recording.types[-1]] == "infestorterran"


@pytest.mark.parametrize("hold", ["HoldPosition", "HoldPos"])
def test_a_unit_that_holds_its_position_does_not_close_in(hold):
    cruiser = Birth(0, 1, "battlecruiser", 1, HOME), click(0, [1], 90 + 10j)
    held = track(*cruiser, click(112, [1], None, hold))
    assert held[-1] == held[25]
    enemy = Birth(200, 2, "overlord", 2, held[-1] + 7.3)
    assert track(*cruiser, click(112, [1], None, hold), enemy)[-1] == held[-1]


def test_a_queued_order_waits_and_a_plain_one_replaces():
    def path(queued):
        return track(MARINE, click(0, [1], 40 + 10j), click(9, [1], 10 + 40j, queued=queued))

    assert path(queued=True).real.max() == near(40)
    assert path(queued=False).real.max() < 12
    assert path(queued=True)[-1] == path(queued=False)[-1] == 10 + 40j


@pytest.mark.parametrize(
    "stop", [click(112, [1], None, "Stop"), TypeChange(112, 1, "siegetanksieged")]
)
def test_stopping(stop):
    places = track(Birth(0, 1, "siegetank", 1, HOME), click(0, [1], 90 + 10j), stop)
    assert places[-1] == places[25] != HOME


@pytest.mark.parametrize("enemy", ["overlord", "hatchery"])
def test_an_attack_stops_in_reach_of_an_enemy_and_a_move_does_not(enemy):
    scene = MARINE, Birth(0, 2, enemy, 2, 40 + 10j)
    assert track(*scene, click(0, [1], 70 + 10j, "Attack"))[-1] == near(35 + 10j)
    assert track(*scene, click(0, [1], 70 + 10j))[-1] == 70 + 10j


def test_a_unit_follows_its_target():
    scene = MARINE, Birth(0, 2, "marine", 1, 20 + 10j), click(0, [1], 20 + 10j, target=2)
    assert track(*scene, click(50, [2], 60 + 60j))[-1] == near(60 + 60j, 2)


def test_units_that_follow_each_other_stay_put():
    scene = MARINE, Birth(0, 2, "marine", 1, 20 + 10j), click(0, [1], 20 + 10j, target=2)
    assert track(*scene, click(5, [2], HOME, target=1))[-1] == near(HOME, 10)


def test_a_group_arrives_as_a_crowd():
    births = [Birth(0, tag, "marine", 1, 5j * tag) for tag in range(1, 10)]
    crowd = play_back(game(*births, click(0, range(1, 10), 50 + 50j))).frames()[-1]
    assert len(np.unique(crowd, axis=0)) == 9
    assert np.abs(crowd - 50).max() < 3


def test_new_units_go_to_the_rally_point():
    barracks = Birth(0, 9, "barracks", 1, HOME + 2)
    assert track(barracks, click(5, [9], 40 + 40j), MARINE._replace(loop=50))[-1] == near(40 + 40j)


def test_an_egg_passes_on_its_orders():
    hatching = Birth(90, 1, "roach", 1, HOME), TypeChange(90, 9, "larva"), Death(90, 9, HOME)
    places = track(Birth(0, 9, "egg", 1, HOME), click(5, [9], 40 + 40j), *hatching)
    assert places[-1] == near(40 + 40j)


def test_workers_shuttle_between_minerals_and_their_base():
    base = Birth(0, 8, "nexus", 1, HOME), Birth(0, 9, "mineralfield", 0, HOME + 7)
    x = track(Birth(0, 1, "probe", 1, HOME + 3), *base).real
    assert 13 <= x.min() < x.max() <= 17
    assert np.count_nonzero((x[1:] == x.max()) & (x[:-1] < x.max())) == near(10)  # In 50 s.


def test_a_drone_vanishes_into_its_building():
    start = Birth(0, 1, "drone", 1, HOME), Birth(100, 9, "spire", 1, HOME, finished=False)
    built = track(*start, Completion(500, 9), Death(500, 1, HOME))
    cancelled = track(*start, Death(500, 9, HOME))
    np.testing.assert_array_equal(np.isnan(built), LOOPS >= 100)
    np.testing.assert_array_equal(np.isnan(cancelled), (LOOPS >= 100) & (LOOPS < 500))


@pytest.mark.parametrize("evidence", [Fixes(240, {1: 50 + 10j}), Sighting(240, 1, 50 + 10j)])
def test_a_correction_blends_in(evidence):
    places = track(MARINE, evidence)
    assert np.all(places[LOOPS < 240] == HOME)
    assert places[-1] == 50 + 10j
    limit = motion.CATCH_UP * catalogue.KINDS["marine"].speed * np.diff(LOOPS)
    assert np.all(np.abs(np.diff(places)) <= limit + 0.02)


def test_a_fix_also_corrects_squad_mates():
    squad = MARINE, Birth(0, 2, "marine", 1, HOME), click(0, [1, 2], 20 + 10j)
    assert track(*squad, Fixes(240, {2: 20 + 30j}))[-1].imag > 20


def test_a_killer_is_in_reach_of_its_victim():
    victim = Birth(0, 2, "overlord", 2, 50 + 10j)
    assert track(MARINE, victim, Death(99, 2, 50 + 10j, killer=1))[-1] == near(50 + 10j, 7)


@pytest.mark.parametrize(
    ("unit", "events", "length"),
    [
        ("stalker", [click(100, [1], 50 + 10j, "Blink")], 8),
        ("battlecruiser", [click(100, [1], 50 + 10j, "Hyperjump")], 40),
        ("zealot", [Birth(0, 9, "nexus", 1, 80 + 10j), click(9, [9], HOME, "NexusMassRecall")], 70),
        ("adept", [Birth(9, 9, "adeptphaseshift", 1, HOME), Death(169, 9, 40 + 10j)], 30),
        ("adept", [Birth(9, 9, "adeptphaseshift", 1, HOME), Death(99, 9, 40 + 10j)], 0),
    ],
)
def test_real_jumps_take_one_frame(unit, events, length):
    steps = np.abs(np.diff(track(Birth(0, 1, unit, 1, HOME), *events)))
    assert steps.max() == near(length, 0.1)
    assert steps.sum() == near(length, 0.1)


@pytest.mark.parametrize(
    "journey",
    [
        [Birth(0, 2, "medivac", 1, HOME + 3), click(99, [2], 70 + 10j, "UnloadTargetMedivac")],
        [
            Birth(0, 2, "nydusnetwork", 1, HOME + 3),
            Birth(0, 3, "nyduscanal", 1, 70 + 10j),
            click(400, [3], None, "UnloadAll"),
        ],
    ],
)
def test_passengers_are_absent_until_unloaded(journey):
    places = track(MARINE, click(5, [1], HOME + 3, target=2), *journey)
    assert np.isnan(places[(LOOPS > 50) & (LOOPS < 400)]).all()
    assert places[-1] == near(70 + 10j, 2)


def test_a_wider_spacing_shows_the_same_game():
    replay = game(MARINE, click(7, [1], 40 + 10j), click(90, [1], 10 + 40j), Fixes(240, {1: HOME}))
    assert play_back(replay, 1.0).digest() == play_back(replay).resample(1.0).digest()


def test_positions_off_the_map_are_refused():
    with pytest.raises(InputError, match="off its 120 by 100 map"):
        play_back(game(MARINE, Fixes(240, {1: 4 * (50 + 50j)})))


def test_later_events_leave_earlier_frames_alone():
    replay = game(
        MARINE,
        Birth(50, 2, "zergling", 2, 60 + 10j),
        click(101, [1], 70 + 10j, "Attack"),
        Fixes(240, {1: 20 + 20j, 2: 40 + 10j}),
        Birth(300, 3, "banshee", 1, HOME),
        Death(400, 2, 50 + 50j, killer=1),
    )
    assert_causal(replay, cuts=[event.loop - 1 for event in replay.events[1:]])


def test_errors_are_measured_before_the_fix_arrives():
    assert 224 in LOOPS  # The frame at the fix itself already knows it.
    replay = game(MARINE, click(0, [1], 30 + 10j), Fixes(224, {1: 30 + 13j, 77: HOME}))
    errors = accuracy.fix_errors(replay)
    np.testing.assert_allclose(errors, [[3], [abs(20 + 3j)]])
    assert "reconstructed: 3.0 / 3.0" in str(errors)


@pytest.fixture
def assorted(real_data):
    return real_data / "replays" / "assorted"


def test_later_events_leave_a_real_games_earlier_frames_alone(assorted):
    assert_causal(read_events(assorted / "0577070fa61b32aa.SC2Replay"), cuts=[7199, 14399])


def test_a_real_game_is_within_five_cells(assorted):
    errors = accuracy.measure([assorted / "703aa81b9e3cc0d2.SC2Replay"])
    assert np.median(errors.reconstructed) <= 5 < np.median(errors.last_fix)


def test_every_assorted_file_gives_a_recording_or_a_reason(assorted):
    reasons = []
    for path in assorted.iterdir():
        try:
            recording = reconstruct(path, spacing=2)
        except InputError as error:
            reasons.append(str(error))
            continue
        assert set(recording.owners[recording.rows(0)]) == {1, 2}
        assert np.array_equal(recording.points, recording.points.astype(np.float32))
    assert sum("needs the game" in reason for reason in reasons) == 2
    assert sum("not a 1v1" in reason for reason in reasons) == len(reasons) - 2 == 4
