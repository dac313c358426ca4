import csv
import dataclasses
import json
import shutil

import pytest

import hebbjax
from hebbjax import InputError
from hebbjax.win.games import reading
from hebbjax.win.report.files import write_win_predictions
from tests.data.sc2.replay.test_replay import case  # noqa: F401

DUELS = "703aa81b9e3cc0d2", "c0d1a58ab45184c2", "0577070fa61b32aa"
TEAM, ANONYMIZED, BOTS = "e60a499e003e7d92", "ee7b875e830fc2f6", "b7e11b204c166aea"


@pytest.fixture
def replays(real_data, tmp_path):
    names = [*DUELS, TEAM, ANONYMIZED, BOTS]
    (tmp_path / "replays").mkdir()
    for name, copy in zip(names, ["=1+1", "$a_b$ é", *names[2:]], strict=True):
        source = real_data / "replays" / "assorted" / f"{name}.SC2Replay"
        shutil.copy(source, tmp_path / "replays" / f"{copy}.SC2Replay")
    (tmp_path / "replays" / "empty.sc2replay").touch()
    (tmp_path / "replays" / "gone.SC2Replay").symlink_to("nowhere")
    return tmp_path / "replays"


def test_a_folder_goes_on_past_what_it_cannot_use(run_hebbjax, replays, tmp_path):
    said = run_hebbjax("win-predict", "--replays=replays", "--charts=c", cwd=tmp_path).stdout
    for reason in ("not a 1v1: it has 8 players", "no tracker events", "it is empty", "is a link"):
        assert said.count(reason) == 1
    with (tmp_path / "replays.win.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["replay", "seconds", "p_player1"]
    assert [row[1] for row in rows if row[0] == "./=1+1.SC2Replay"][:2] == ["0.045", "7.143"]
    assert len({row[0] for row in rows}) == len(list((tmp_path / "c").glob("*.png"))) == 4


def test_one_replay_gets_a_chart_and_replaces_nothing(replays, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.png").write_text("mine")
    write_win_predictions(replays / "=1+1.SC2Replay")
    assert (tmp_path / "=1+1.win.png").stat().st_size > 10_000
    with pytest.raises(InputError, match="--overwrite"):
        write_win_predictions(replays / "=1+1.SC2Replay", "mine.csv")
    assert (tmp_path / "mine.png").read_text() == "mine"


def test_swings_are_the_biggest_moves_and_say_what_changed(replays):
    (prediction,) = hebbjax.win_predict(replays / "=1+1.SC2Replay")
    p, swings = prediction.p_player1, prediction.swings()
    assert max(abs(swing.change) for swing in swings) == max(
        abs(p[span:] - p[:-span]).max() for span in range(1, 7)
    )
    assert any("lost" in line for swing in swings for line in swing.causes)
    with pytest.raises(InputError, match="not a 1v1"):
        hebbjax.win_predict(replays / f"{TEAM}.SC2Replay")


def test_train_and_evaluate_and_parse_once(run_hebbjax, replays, tmp_path, monkeypatch):
    said = run_hebbjax("win-train", "--replays=replays", "--workdir=w", cwd=tmp_path).stdout
    assert "Trained on 3 games, with 1 held out" in said
    scored = run_hebbjax("evaluate", "--workdir=w", "--json", "--plot=p.pdf", cwd=tmp_path)
    assert json.loads(scored.stdout)["games"] == 1
    assert (tmp_path / "p.pdf").exists()
    monkeypatch.setattr(reading, "read_timeline", None)
    (_, _, timeline), was_cached = reading._read_decided(replays / "=1+1.SC2Replay")
    assert was_cached and timeline.winner == 2
    monkeypatch.setattr(reading, "load_timeline", lambda _: dataclasses.replace(timeline, winner=0))
    with pytest.raises(InputError, match="exactly one winner"):
        reading._read_decided(replays / "=1+1.SC2Replay")


def test_observers_are_not_players_and_a_resumed_game_is_refused(case):  # noqa: F811
    (prediction,) = hebbjax.win_predict(case("observers_in_slots"))
    assert prediction.p_player1[-1] < 0.2
    assert prediction.timeline.actions[-1, :, 0].all()
    with pytest.raises(InputError, match="resumed from another replay"):
        hebbjax.win_predict(case("resumed"))
