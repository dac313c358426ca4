"""Every test here downloads from a server of its own on 127.0.0.1."""

import csv
import dataclasses
import gzip
import hashlib
import http.server
import threading
import urllib.parse
from pathlib import PurePosixPath

import numpy as np
import pytest

from hebbjax.data import read_recording, read_recordings
from hebbjax.data.public import manifest
from hebbjax.data.public.download import download
from hebbjax.errors import InputError

TABLE = b"frame,x,y\n0,1,2\n1,3,4\n"
SOURCE = manifest.Source("owner/repository", "c0ffee", "MIT", "A. Walker")
WALK = manifest.PublicFile(
    PurePosixPath("pedestrians/walk.txt"), SOURCE, "a b/[#1].txt", hashlib.sha256(TABLE).hexdigest()
)


class Mirror(http.server.HTTPServer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = self.server.files.get(urllib.parse.unquote(self.path))
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}

    def offer(self, file, content):
        self.files[f"/{file.source.repository}/{file.source.commit}/{file.upstream}"] = content


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(mirror, tmp_path, monkeypatch, progress):
    """Downloads sets that hold the given files, and returns what was shown."""

    def fetch(**sets):
        progress.clear()
        monkeypatch.setattr(manifest, "files_of", sets.get)
        download(tmp_path, list(sets), mirror=mirror.url)
        return "\n".join(progress.messages)

    return fetch


def test_a_set_is_credited_converted_and_fetched_only_once(mirror, fetch, tmp_path):
    mirror.offer(WALK, TABLE)
    shown = fetch(pedestrians=[WALK])
    assert "by A. Walker, licence MIT, from https://github.com/owner/repository" in shown
    (recording,) = read_recordings(tmp_path / "recordings" / "pedestrians")
    assert recording.points.tolist() == [[1, 2], [3, 4]]
    mirror.files.clear()
    assert fetch(pedestrians=[WALK]) == shown


def test_a_damaged_copy_is_fetched_again(mirror, fetch, tmp_path):
    mirror.offer(WALK, TABLE)
    (tmp_path / "pedestrians").mkdir()
    (tmp_path / WALK.local).write_bytes(TABLE[:-4])
    fetch(pedestrians=[WALK])
    assert (tmp_path / WALK.local).read_bytes() == TABLE


def test_a_wrong_hash_leaves_no_file(mirror, fetch, tmp_path):
    mirror.offer(WALK, TABLE + b"2,5,6\n")
    with pytest.raises(InputError, match="does not have the pinned SHA-256"):
        fetch(pedestrians=[WALK])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_missing_file_does_not_stop_the_other_sets(mirror, fetch, tmp_path):
    mirror.offer(WALK, TABLE)
    gone = dataclasses.replace(WALK, local=PurePosixPath("games/gone"), upstream="gone")
    with pytest.raises(InputError, match=r"games: could not fetch .*/gone \(HTTP 404\)"):
        fetch(games=[gone], pedestrians=[WALK])
    assert (tmp_path / "recordings" / "pedestrians" / "walk.npz").exists()


def test_an_unknown_set_is_refused(mirror, tmp_path):
    with pytest.raises(InputError, match="among games, pedestrians"):
        download(tmp_path, ["birds"], mirror=mirror.url)


def test_the_manifest_agrees_with_the_real_index(real_file):
    with real_file("replays/index.csv").open(encoding="utf-8") as file:
        expected = {
            (f"replays/{row['file']}", row["repo"], row["commit"], row["repo_path"], row["sha256"])
            for row in csv.DictReader(file)
        }
    files = manifest.files_of("tournament") + manifest.files_of("assorted")
    assert expected == {
        (str(f.local), f.source.repository, f.source.commit, f.upstream, f.sha256) for f in files
    }


def test_the_command_converts_the_real_games_and_pedestrians(
    mirror, real_file, run_hebbjax, tmp_path
):
    for file in manifest.files_of("games") + manifest.files_of("pedestrians"):
        mirror.offer(file, real_file(file.local).read_bytes())
    result = run_hebbjax("download", f"--out={tmp_path}", f"--mirror={mirror.url}")
    assert "Mataeo John Anderson, licence Apache-2.0" in result.stdout
    games = read_recordings(tmp_path / "recordings" / "games")
    assert [(game.name, game.origin) for game in games] == [("tvp", "engine"), ("tvt", "engine")]
    for game in games:
        table = read_recording(real_file(f"games/{game.name}.csv"))
        np.testing.assert_array_equal(game.points, table.points)
    assert len(read_recordings(tmp_path / "recordings" / "pedestrians")[0]) == 3247


def test_real_replays_are_extracted_and_observations_packed(mirror, fetch, real_data, tmp_path):
    replay = manifest.files_of("tournament")[0]
    (episode,) = manifest.files_of("observations")
    messages = gzip.decompress((real_data / f"{episode.local}.gz").read_bytes())
    mirror.offer(replay, (real_data / replay.local).read_bytes())
    mirror.offer(episode, messages)
    fetch(tournament=[replay], observations=[episode])
    (game,) = read_recordings(tmp_path / "recordings" / "tournament" / replay.local.parent.name)
    assert (game.name, game.origin) == (replay.local.stem, "reconstructed")
    assert gzip.decompress((tmp_path / f"{episode.local}.gz").read_bytes()) == messages
