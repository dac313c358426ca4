"""Reading replay files."""

import csv
import socket
from types import SimpleNamespace

import numpy as np
import pytest

from hebbjax.data.sc2 import replay
from hebbjax.data.sc2.reconstruct import reconstruct
from hebbjax.data.sc2.replay import events
from hebbjax.errors import InputError

TVZ = "703aa81b9e3cc0d2"
KOREAN_AND_ANONYMIZED = "ee7b875e830fc2f6"
BOT_GAME = "b7e11b204c166aea"
SHORT_GAME = "c0d1a58ab45184c2"


@pytest.fixture
def assorted(real_data):
    return lambda name: real_data / "replays" / "assorted" / f"{name}.SC2Replay"


@pytest.fixture
def case(real_data):
    if not (folder := real_data.parent / "cases").is_dir():
        pytest.skip(f"no {folder}")
    return lambda name: folder / f"{name}.SC2Replay"


def refusal(path):
    with pytest.raises(InputError) as caught:
        replay.read_events(path)
    message = str(caught.value)
    assert "\n" not in message
    assert path.name not in message
    return message


def test_header(assorted):
    header = replay.read_header(assorted(TVZ))
    assert (header.version, header.base_build) == ("5.0.0.80949", 80949)
    assert len(header.data_version) == 32
    assert (header.map_name, header.map_size) == ("Ever Dream LE", (200, 216))
    assert (header.races, header.matchup, header.winner) == (("Terran", "Zerg"), "TvZ", 2)
    assert int(header.seconds) == 18 * 60 + 31


def test_headers_agree_with_the_index(real_file):
    with real_file("replays/index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("assorted")]
    assert rows
    for row in rows:
        header = replay.read_header(real_file(f"replays/{row['file']}"))
        assert (header.version, header.loops) == (row["version"], float(row["loops"]))
        if row["races"]:
            assert sorted(race[0] for race in header.races) == sorted(row["races"])
            assert (header.matchup is None) == (len(row["races"]) != 2)
            assert str(header.has_tracker_events) == row["tracker_events"]


def test_a_korean_client_gives_english_races(assorted):
    header = replay.read_header(assorted(KOREAN_AND_ANONYMIZED))
    assert (header.races, header.matchup) == (("Terran", "Protoss"), "PvT")


def test_a_file_without_tracker_events_needs_the_game(assorted):
    assert "needs the game" in refusal(assorted(KOREAN_AND_ANONYMIZED))


def test_a_bot_game_is_read_in_silence_and_offline(assorted, monkeypatch, capfd):
    monkeypatch.delattr(socket, "socket")
    game = replay.read_events(assorted(BOT_GAME))
    assert {event.player for event in game.events if isinstance(event, events.Order)} == {1, 2}
    assert capfd.readouterr() == ("", "")


def test_abilities_have_the_names_of_their_own_build(assorted):
    game = replay.read_events(assorted(BOT_GAME))
    abilities = {event.ability for event in game.events if isinstance(event, events.Order)}
    assert "AdeptPhaseShift" in abilities
    assert not any("Lurker" in ability for ability in abilities)  # Both players are Protoss.


def test_tracker_events_alone(assorted):
    everything = replay.read_events(assorted(SHORT_GAME)).events
    tracker = replay.read_events(assorted(SHORT_GAME), game_events=False).events
    assert tracker == tuple(e for e in everything if isinstance(e, events.TrackerEvent))
    assert len(tracker) < len(everything)
    stats = next(event for event in tracker if isinstance(event, events.PlayerStats))
    assert stats.values["workers_active_count"] == 12


def test_a_build_newer_than_the_parser_is_read(assorted, tmp_path):
    def encoded(build):  # Twice the number, seven bits to a byte.
        doubled = 2 * build
        return bytes([doubled & 127 | 128, doubled >> 7 & 127 | 128, doubled >> 14])

    content = assorted(TVZ).read_bytes()
    path = tmp_path / "future.SC2Replay"
    path.write_bytes(content[:128].replace(encoded(80949), encoded(199_999)) + content[128:])
    future = replay.read_events(path, game_events=False)
    assert future.header.base_build == 199_999
    assert future.events == replay.read_events(assorted(TVZ), game_events=False).events


@pytest.mark.parametrize("kept", [6, 100, 1030, 5000, -1])
def test_a_truncated_file_is_refused(assorted, tmp_path, kept):
    path = tmp_path / "cut.SC2Replay"
    path.write_bytes(assorted(SHORT_GAME).read_bytes()[:kept])
    assert "truncated" in refusal(path)


def test_a_damaged_file_is_refused(assorted, tmp_path):
    content = assorted(SHORT_GAME).read_bytes()
    path = tmp_path / "zeroed.SC2Replay"
    path.write_bytes(content[:1300] + bytes(5000) + content[6300:])
    assert "damaged" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"x,y\n1,2\n", "not a StarCraft II replay"), (b"MPQ\x1b" * 99, "limit")],
)
def test_other_files_are_refused(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(replay.limits, "MAX_FILE_BYTES", 100)
    path = tmp_path / "other.SC2Replay"
    path.write_bytes(content)
    assert cause in refusal(path)


def test_paths_that_are_not_files_are_refused(tmp_path):
    assert "cannot be read" in refusal(tmp_path / "missing.SC2Replay")
    assert "not a file" in refusal(tmp_path)


def test_a_resumed_game_is_refused(case):
    message = r"resumed from another replay, and lacks its first 14\d s"
    with pytest.raises(InputError, match=message):
        replay.read_events(case("resumed"))
    with pytest.raises(InputError, match=message):
        replay.read_duel(case("resumed"), 160)


def test_observers_in_players_slots_are_not_players(case):
    path = case("observers_in_slots")
    header = replay.read_header(path)
    assert (header.races, header.matchup, header.winner) == (("Terran", "Protoss"), "PvT", 2)
    recording = reconstruct(path, spacing=5)
    kinds = np.array(recording.type_names)[recording.types]
    assert set(recording.owners) == {1, 2}
    assert set(recording.owners[kinds == "scv"]) == {1}
    assert set(recording.owners[kinds == "probe"]) == {2}


@pytest.mark.parametrize(
    ("results", "active", "control", "partner", "winner"),
    [
        ((0, 1, 0, 2), (2, 4), 2, None, 1),
        ((2, 2, 2, 1), (1, 4), 2, None, 2),  # Observers who left count as beaten.
        ((0, 0, 0, 0), (1, 3), 2, None, None),
        ((1, 1, 0, 0), (1, 2), 2, None, "no 1v1"),  # Allies.
        ((1, 2, 0, 0), (1, 2), 3, None, "no 1v1"),  # Computers never watch.
        ((1, 1, 2, 2), (1, 3), 2, 0, "no 1v1"),  # Archon mode.
        ((1, 2, 2, 0), (1, 2, 3), 2, None, "no 1v1"),
    ],
)
def test_who_plays_and_who_watches(assorted, results, active, control, partner, winner):
    archive = replay.reader._Contents(assorted(SHORT_GAME).read_bytes())
    player = archive._details["players"][0] | {"team": 0}
    archive._details["players"] = [
        player | {"result": result, "control": 2 if slot in active else control}
        for slot, result in enumerate(results, 1)
    ]
    archive._lobby["lobby_state"]["slots"][1]["tandem_leader_user_id"] = partner
    archive._tracker = [
        SimpleNamespace(name="PlayerStatsEvent", pid=slot, food_used=12 * (slot in active))
        for slot in range(1, 5)
    ]
    header = archive.header()
    assert (header.winner if header.is_1v1 else "no 1v1") == winner
