"""The real pysc2 launcher and controller, against `stand_in_game.py`."""

import base64
import dataclasses
import json
import os
import runpy
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from hebbjax.data import MAP_CELLS, load_recording
from hebbjax.data.sc2 import engine, output_folder
from hebbjax.data.sc2.engine.protocol import import_messages, import_pysc2
from hebbjax.data.sc2.extract import extract
from hebbjax.data.sc2.reconstruct import play_back
from hebbjax.data.sc2.replay import Replay, ReplayHeader, events, read_header
from hebbjax.errors import InputError

pytest.importorskip("pysc2")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is a Linux install")

STAND_IN = Path(__file__).with_name("stand_in_game.py")
HEADER = ReplayHeader(  # Newer than any version in pysc2's table.
    version="5.0.16.97425",
    base_build=97425,
    data_version="abc123",
    map_name="Pond",
    map_size=(100, 120),
    loops=40,
    races=("Terran", "Protoss"),
    is_1v1=True,
    winner=1,
    has_tracker_events=False,
)
MARINE, BARRACKS, ZEALOT, SHADE, CRITTER = 48, 21, 73, 801, 322
TYPES = [
    {"unit_id": MARINE, "name": "Marine", "attributes": ["Light"]},
    {"unit_id": BARRACKS, "name": "Barracks", "attributes": ["Armored", "Structure"]},
    {"unit_id": ZEALOT, "name": "Zealot"},
    {"unit_id": SHADE, "name": "AdeptPhaseShift"},
    {"unit_id": CRITTER, "name": "UtilityBot"},
]
OWN = {"owner": 1, "alliance": "Self", "display_type": "Visible"}
ENEMY = {"owner": 2, "alliance": "Enemy", "unit_type": ZEALOT, "display_type": "Visible"}
UNITS = [
    {**OWN, "tag": 2**32 + 1, "unit_type": MARINE},
    {**ENEMY, "tag": 2},
    {**ENEMY, "tag": 3, "display_type": "Hidden"},
    {**ENEMY, "tag": 4, "display_type": "Snapshot"},
    {**ENEMY, "tag": 0, "display_type": "Placeholder"},
    {**ENEMY, "tag": 5, "is_blip": True},
    {**ENEMY, "tag": 6, "unit_type": SHADE},
    {**OWN, "tag": 7, "unit_type": BARRACKS},
    {**OWN, "tag": 8, "unit_type": CRITTER, "owner": 16, "alliance": "Neutral"},
    {**OWN, "tag": 9, "unit_type": MARINE, "owner": 16, "alliance": "Neutral"},
]


class Install:
    def __init__(self, folder):
        self.folder = folder

    def add(self, build=HEADER.base_build, **script):
        binary = self.folder / "Versions" / f"Base{build}" / "SC2_x64"
        binary.parent.mkdir(parents=True)
        binary.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(STAND_IN)])} "$@"\n')
        binary.chmod(0o755)
        script = {"data": {"units": TYPES}, "units": UNITS, "last_loop": 29, **script}
        (self.folder / "script.json").write_text(json.dumps(script))
        return binary

    def received(self, kind):
        entries = map(json.loads, (self.folder / "log.jsonl").read_text().splitlines())
        return next(entry[kind] for entry in entries if kind in entry)


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("SC2PATH", str(tmp_path / "Star Craft"))
    monkeypatch.setenv("no_proxy", "")
    return Install(tmp_path / "Star Craft")


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays a made-up replay, with changes to `HEADER`."""

    def play(spacing=0.2, **changes):
        monkeypatch.setattr(
            engine.record, "read_header", lambda _: dataclasses.replace(HEADER, **changes)
        )
        (tmp_path / "duel.SC2Replay").write_bytes(b"replay")
        return engine.play(tmp_path / "duel.SC2Replay", spacing)

    return play


def test_records_both_players_units_on_the_rounded_grid(install, play):
    install.add(replay_info={"local_map_path": "Ladder\\Pond.SC2Map"})
    (install.folder / "Maps" / "Ladder").mkdir(parents=True)
    (install.folder / "Maps" / "Ladder" / "Pond.SC2Map").write_bytes(b"map")
    recording = play()

    assert [frame[0, 0] for frame in recording.frames()] == [0, 4, 9, 13, 18, 22, 27]
    assert recording.ticks.tolist() == list(range(7))
    assert recording.ids.tolist() == [2, 3, 2**32 + 1] * 7
    assert recording.owners.tolist() == [2, 2, 1] * 7
    assert [recording.type_names[t] for t in recording.types[:3]] == ["zealot", "zealot", "marine"]
    assert (recording.name, recording.origin, recording.unit) == ("duel", "engine", MAP_CELLS)
    assert (recording.spacing, recording.bounds.tolist()) == (0.2, [[0, 0], [100, 120]])

    arguments, start = install.received("arguments"), install.received("start_replay")
    assert (arguments["listen"], arguments["dataVersion"]) == ("127.0.0.1", "ABC123")
    assert start["disable_fog"] and start["options"]["show_cloaked"]
    assert base64.b64decode(start["map_data"]) == b"map"
    assert not Path(arguments["tempDir"]).exists()
    assert os.environ["no_proxy"] == "127.0.0.1"


def test_the_second_players_burrowed_units_are_recorded(install, play):
    mine = {**ENEMY, "tag": 1, "unit_type": 500, "is_burrowed": True}
    install.add(data={"units": [{"unit_id": 500, "name": "WidowMineBurrowed"}]}, units=[mine])
    recording = play()
    assert (recording.type_names, set(recording.owners)) == (("widowmineburrowed",), {2})


def test_both_routes_record_the_same_types(install, play):
    kept = "GhostAlternate SwarmHostBurrowedMP BanelingCocoon InfestedTerransEgg InfestorTerran"
    dropped = "Interceptor Nuke ParasiticBombDummy BroodlingEscort LocustMPPrecursor Larva Pylon"
    names = dict(enumerate(f"{kept} {dropped}".split(), start=1))
    install.add(
        data={"units": [{"unit_id": number, "name": name} for number, name in names.items()]},
        units=[{**OWN, "tag": number, "unit_type": number} for number in names],
    )
    births = tuple(events.Birth(0, tag, name.lower(), 1, 7j) for tag, name in names.items())
    expected = tuple(sorted(kept.lower().replace("alternate", "").split()))
    assert play().type_names == play_back(Replay(HEADER, births)).type_names == expected


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        ("D:\\Users\\Kim\\My Maps\\Pond.SC2Map", b"map"),
        ("/home/kim/maps/Pond.SC2Map", b"map"),
        ("Ladder2019/Pond.SC2Map", b"map"),
        ("Pond.s2ma", b""),  # The game is left to find it.
    ],
)
def test_a_map_from_another_machine_is_found_by_its_name(install, play, stored, sent):
    install.add(replay_info={"local_map_path": stored})
    (install.folder / "Maps").mkdir()
    for name in ("Pond.SC2Map", "Pond.s2ma"):
        (install.folder / "Maps" / name).write_bytes(b"map")
    play()
    assert base64.b64decode(install.received("start_replay").get("map_data", "")) == sent


def test_a_playback_may_end_a_little_early_but_not_a_lot(install, play):
    install.add(last_loop=6720)
    assert len(play(10, loops=7392)) == 31
    with pytest.raises(InputError, match="stopped playing it after 300 s of 400 s"):
        play(10, loops=8960)


def test_real_messages_give_the_mobile_units(install, play, real_data):
    episode = real_data / "observations" / "tvt_trunk.pb.gz"
    mobile = "SCV MULE Marine Reaper Hellion Cyclone SiegeTank SiegeTankSieged Medivac Banshee"
    mobile = {*mobile.split(), "Liberator"}
    terran = import_pysc2("lib.units").Terran  # The episode has no table of types.
    types = [
        {"unit_id": unit, "name": unit.name, "attributes": [] if unit.name in mobile else [8]}
        for unit in terran
    ]
    install.add(episode=str(episode), data={"units": types}, last_loop=14_000)
    recording = play(1000 / 22.4, loops=14_000)

    assert (len(recording), recording.counts[0]) == (15, 12)
    assert recording.bounds.tolist() == [[0, 0], [168, 184]]
    assert set(recording.owners) == {1, 2}
    _, observations = runpy.run_path(STAND_IN)["read_episode"](episode)
    numbers = {terran[name] for name in mobile}
    for frame, response in zip(recording.frames(), observations, strict=True):
        units = sorted(response.observation.raw_data.units, key=lambda unit: unit.tag)
        seen = [u for u in units if u.unit_type in numbers and u.display_type == 1]
        np.testing.assert_array_equal(frame, [(unit.pos.x, unit.pos.y) for unit in seen])


def test_a_missing_game_or_build_is_named(install, play):
    needs = r"needs StarCraft II 5.0.16.97425 \(Versions/Base97425\), but"
    with pytest.raises(InputError, match=f"{needs} there is no StarCraft II in .*Star Craft"):
        play()
    install.add(75689)
    with pytest.raises(InputError, match=f"{needs} .*Star Craft has only Base75689"):
        play()
    with pytest.raises(InputError, match=r"version 2.0.8.25604, .* only from 3.16.1 on"):
        play(version="2.0.8.25604", base_build=24944)


def test_a_binary_that_cannot_run_is_named(install, play):
    install.add().chmod(0o644)
    with pytest.raises(InputError, match=r"did not start.*isn't executable"):
        play()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"replay_info": {"local_map_path": "P.SC2Map"}}, "'Pond' as P.SC2Map, .*0 maps there"),
        (
            {"replay_info": {"error": "ParsingError", "error_details": "No map archive"}},
            "its map 'Pond' in .*Battle.net: No map archive",
        ),
        ({"dies_at": "step"}, "the game failed: Error during step"),
    ],
)
def test_failures_in_the_game_get_one_line(install, play, script, message):
    install.add(59587, **script)
    with pytest.raises(InputError, match=message):
        play(version="4.0.2.59877", base_build=59587, data_version=None)
    # A file this old has no data version, so pysc2's table supplies it.
    known = import_pysc2("run_configs.lib").VERSIONS["4.0.2"].data_version
    assert install.received("arguments")["dataVersion"] == known


def test_pysc2_works_after_orbax_and_without_parsed_flags(install):
    code = """
import orbax.checkpoint
from hebbjax.data.sc2.engine import launcher
print(launcher.game_folder())
import pysc2.run_configs
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{install.folder}\n"


@pytest.mark.parametrize(
    "template",
    [
        "DESCRIPTOR = descriptor.FileDescriptor(name='', package='', serialized_pb={!r})",
        "DESCRIPTOR = descriptor_pool.Default().AddSerializedFile({!r})\n"
        "builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())",
    ],
    ids=["2020 compiler", "current compiler"],
)
def test_regenerated_protocol_modules_work(template, tmp_path):
    imports = "from google.protobuf import descriptor, descriptor_pool\n"
    imports += "from google.protobuf.internal import builder\n"
    (tmp_path / "s2clientprotocol").mkdir()
    (tmp_path / "s2clientprotocol" / "__init__.py").touch()
    (tmp_path / "s2clientprotocol" / "common_pb2.py").write_text(
        imports + template.format(import_messages("common").DESCRIPTOR.serialized_pb)
    )
    code = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
from hebbjax.data.sc2.engine.protocol import import_messages
assert import_messages("common").Point2D(x=3).x == 3
assert sys.modules["s2clientprotocol"].__file__.startswith(sys.path[0])
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("missing", ["pysc2", "s2clientprotocol", "portpicker", "websocket"])
def test_a_missing_library_is_named_with_the_install_commands(missing):
    code = f"""
import sys
sys.modules["{missing}"] = None
from hebbjax.data.sc2.engine import launcher
launcher.game_folder()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    message = result.stderr.splitlines()[-1]
    assert f"InputError: playing a replay needs the module {missing};" in message
    assert message.endswith('pip install ".[sc2]" && pip install --no-deps pysc2==4.0.0')


def test_a_recording_from_an_earlier_revision_is_not_taken_as_finished(tmp_path):
    with zipfile.ZipFile(tmp_path / "duel.npz", "w") as archive:
        archive.comment = b'{"replay_sha256": "abc", "spacing": 0.2, "route": "engine"}'
    with pytest.raises(InputError, match="recorded units differently; choose another folder"):
        output_folder.find(tmp_path, Path("duel.SC2Replay"), "abc")


def test_extract_uses_the_game_where_it_can(install, real_data, tmp_path, progress):
    (tmp_path / "in").mkdir()
    names = {
        "anonymous": "ee7b875e830fc2f6",
        "other": "c0d1a58ab45184c2",
        "old": "da41516d285acb2d",
    }
    for name, original in names.items():
        replay = real_data / "replays" / "assorted" / f"{original}.SC2Replay"
        (tmp_path / "in" / f"{name}.SC2Replay").symlink_to(replay)
    header = read_header(tmp_path / "in" / "anonymous.SC2Replay")
    install.add(header.base_build, last_loop=header.loops)
    tally = extract(tmp_path / "in", tmp_path / "out", spacing=60, workers=1)
    lines = progress.messages

    assert tally.made == {"engine": 1, "reconstruct": 1}
    assert lines[0].endswith("anonymous.npz, played in the game")
    assert "no tracker events" in lines[1] and "only from 3.16.1 on" in lines[1]
    assert "other.npz, reconstructed, because it needs StarCraft II 4.3.0" in lines[2]
    assert install.received("arguments")["dataVersion"] == header.data_version.upper()
    assert load_recording(tmp_path / "out" / "anonymous.npz").origin == "engine"
