"""Naming and resuming, on made-up replays whose text is their match-up and their one x."""

import sys
import types
from pathlib import Path

import pytest

from hebbjax.data import Recording, load_recording, read_recordings, save_recording
from hebbjax.data.sc2 import batch
from hebbjax.data.sc2 import extract as module
from hebbjax.errors import InputError


@pytest.fixture(autouse=True)
def _made_up_replays(tmp_path, monkeypatch):
    def read_header(path):
        if not path.read_text():
            raise InputError("it is empty")
        return types.SimpleNamespace(matchup=path.read_text().split()[0])

    def recorder(origin):
        return lambda path, spacing: Recording.from_frames(
            [[[float(path.read_text().split()[1]), 0]]], spacing=spacing, origin=origin
        )

    def run_batch(work, paths, workers):
        """As if there were a worker for each file, and all finished before any was collected."""
        yield from [batch._attempt(work, path) for path in paths]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SC2PATH", "no game")
    monkeypatch.setattr(module, "read_header", read_header)
    monkeypatch.setattr(module, "reconstruct", recorder("reconstructed"))
    monkeypatch.setattr(module.engine, "play", recorder("engine"))
    monkeypatch.setattr(batch, "run_batch", run_batch)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def extract(replays="in", **options):
    return module.extract(replays, "out", **options)


def outputs():
    return {r.name: r.points[0, 0] for r in read_recordings("out")}


def snapshot():
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path("out").iterdir()}


def test_outputs_are_named_after_replays_and_failures_are_counted(caplog):
    write("in/v1.2 é.SC2Replay", "TvT 1")
    write("in/deep/er/.b.sc2replay", "TvZ 2")
    write("in/bad.SC2REPLAY", "")
    tally = extract()
    assert "bad.SC2REPLAY: left out, because it is empty" in caplog.text  # Only warnings.
    assert outputs() == {"v1.2 é": 1, "b": 2}
    assert len(list(Path("out").iterdir())) == 2
    assert str(tally) == (
        "2 made (2 reconstructed), 0 already there, 1 left out\n      1  it is empty"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_can_be_printed(progress):
    write("in/caf\udce9.SC2Replay", "TvT 1")
    extract()
    assert progress.messages[-1].endswith("caf?.npz, reconstructed")


def test_a_second_run_changes_nothing():
    write("in/a.SC2Replay", "TvT 1")
    extract(route="engine")
    before = snapshot()
    tally = extract()
    assert (tally.made, tally.already_there, tally.recordings) == ({}, {"engine": 1}, 1)
    assert snapshot() == before


def test_namesakes_do_not_collide_within_a_run_or_across_runs():
    for x, name in enumerate(["1/game", "2/game", "3/game", "3/deep/GAME"]):
        write(f"in/{name}.SC2Replay", f"TvT {x}")
    assert [extract(f"in/{run}").made.total() for run in "123"] == [1, 1, 2]
    made = outputs()
    assert made["game"] == 0 and sorted(made.values()) == [0, 1, 2, 3]
    assert len({name.casefold() for name in made}) == 4
    assert extract().already_there.total() == 4
    assert outputs() == made


def test_two_copies_of_a_replay_give_one_recording():
    write("in/1/a.SC2Replay", "TvT 1")
    write("in/2/a.SC2Replay", "TvT 1")
    tally = extract()
    assert (tally.made.total(), tally.already_there.total(), len(outputs())) == (1, 1, 1)


@pytest.mark.parametrize("change", [{"spacing": 1.0}, {"route": "engine"}])
def test_other_settings_are_neither_finished_work_nor_overwritten(change):
    write("in/a.SC2Replay", "TvT 1")
    extract()
    before = snapshot()
    tally = extract(**change)
    assert tally.recordings == 0
    assert "already has it reconstructed with a frame every 0.2 s" in str(tally)
    assert snapshot() == before


def test_a_users_own_recording_is_left_alone():
    write("in/a.SC2Replay", "TvT 1")
    save_recording(Recording.from_frames([[[9, 9]]]), "out/a.npz")
    assert extract().made.total() == 1
    assert load_recording("out/a.npz").points[0, 0] == 9
    assert sorted(outputs().values()) == [1, 9]


def test_a_failed_write_leaves_nothing(monkeypatch):
    def save(recording, provenance, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    write("in/a.SC2Replay", "TvT 1")
    monkeypatch.setattr(module.output_folder, "save", save)
    assert extract().left_out == {"No space left on device": 1}
    assert not list(Path("out").iterdir())


def test_matchup_is_taken_in_any_order_and_case():
    write("in/a.SC2Replay", "TvT 1")
    write("in/b.SC2Replay", "TvZ 2")
    assert extract(matchup="zvt").left_out == {"it is TvT, not TvZ": 1}
    assert outputs() == {"b": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"matchup": "TT"}, "matchup must be"),
        ({"route": "both"}, "route must be"),
        ({"spacing": 0.01}, "at least one game loop"),
        ({"spacing": float("nan")}, "positive number"),
        ({"replays": "absent"}, "no such file or folder"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(options, message):
    write("in/a.SC2Replay", "TvT 1")
    with pytest.raises(InputError, match=message):
        extract(**options)
    assert not Path("out").exists()
