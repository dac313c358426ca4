"""Input past a limit is refused, and small files that claim a lot stay within a memory cap."""

import bz2
import io
import itertools
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from hebbjax.data import Recording, checks, read_recording, save_recording
from hebbjax.data.sc2 import reconstruct, replay
from hebbjax.data.sc2.replay import events
from hebbjax.data.tables import parquet_sizes
from hebbjax.errors import InputError
from tests.data import test_fuzz as fuzz

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
import numpy as np
from hebbjax.data import Recording, read_recording
from hebbjax.data.sc2 import replay
from hebbjax.errors import InputError
for call in sys.argv[1:]:
    try:
        print(len(eval(call)), "frames")
    except InputError as error:
        print(error)
"""


@pytest.fixture
def expect_capped(tmp_path):
    """Makes each call in a process with 2 GiB of address space, and checks what it says."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces the cap")

    def expect(messages):
        # Each thread reserves address space.
        threads = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        result = subprocess.run(
            [sys.executable, "-c", CAPPED, *messages],
            cwd=tmp_path,
            env=os.environ | threads | {"MALLOC_ARENA_MAX": "1"},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        for message, line in zip(messages.values(), result.stdout.splitlines(), strict=True):
            assert message in line

    return expect


def claiming(path, name, dtype, shape):
    """An `.npz` file's bytes, with one member that is only a header."""
    header = io.BytesIO()
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return fuzz.with_member(path, name, lambda _: header.getvalue())


def test_arrays(expect_capped):
    frames = {
        "np.broadcast_to(0.0, (10**8, 1, 2))": "100,000,000 frames; the limit is 10,000,000",
        "[np.broadcast_to(np.float32(0), (10**9, 2))]": "points; the limit is 50,000",
        "[np.zeros((40_000, 2), np.float32)] * 10_000": "in all; the limit is 200,000,000",
        "[np.zeros((1, 1001))]": "1,001 dimensions; the limit is 1,000",
        "[np.zeros((40_000, 20))] * 1000": "coordinates in all; the limit is 600,000,000",
    }
    expect_capped({f"Recording.from_frames({call})": text for call, text in frames.items()})


def test_npz_files(tmp_path, expect_capped):
    good, messages = tmp_path / "good.npz", {}
    save_recording(fuzz.RECORDING, good)
    for name, dtype, shape, message in [
        ("ticks", "|i1", (3 * 10**8,), "300,000,000 frames; the limit is 10,000,000"),
        ("bounds", "<f8", (2, 10**9), "the limit is 2,000"),
        ("hebbjax_recording", "<U500000000", (), "the limit is 25,000,000"),
        ("points", "<f8", (19 * 10**7, 2), "damaged"),
        ("ids", "|V1000000000", (3,), "damaged"),
    ]:
        (tmp_path / f"{name}.npz").write_bytes(claiming(good, name, dtype, shape))
        messages[f"read_recording('{name}.npz')"] = message
    crowd = fuzz.with_member(good, "offsets", lambda _: fuzz.npy(np.arange(4) * 10**9))
    (tmp_path / "crowd.npz").write_bytes(crowd)
    expect_capped(messages | {"read_recording('crowd.npz')": "the limit is 50,000"})


def test_text_tables(tmp_path, expect_capped):
    rows = "".join(f"{frame},1,1\n" for frame in range(100_000))
    tables = {
        "sparse": ("frame,x,y\n", "bytes of text; the limit is 4,000,000,000"),
        "crowd": ("frame,x,y\n" + "0,1,1\n" * 50_001, "50,001 points; the limit is 50,000"),
        "columns": ("frame,x,y" + ",c" * 20_000, "columns on line 1; the limit is 20,000"),
        "cell": (f"frame,x,y,id\n0,1,1,{'a' * 1001}", "line 2: id is longer than the limit"),
        "unnamed": ("frame,x,y" + "," * 5000 + "\n" + rows, "100000 frames"),
        "short": ("frame,x,y" + ",c" * 5000 + "\n" + rows, "line 2 has fewer fields"),
        "frames": (f"frame,x,y\n0,1,1\n1,1,1\n2,1,1\n{10**12},1,1", "4 frames"),
        "times": ("time,x,y\n0,1,1\n0.5,1,1\n1,1,1\n1e12,1,1", "4 frames"),
        # These would keep a pattern that backtracks busy for minutes.
        "spaces": (f"frame,x,y,a({' ' * 9000}b(\n0,1,1,1", "1 frames"),
        "rate": (f"# fps: {'1' * 100_000}/2\nframe,x,y\n0,1,1", "1 frames"),
    }
    for name, (text, _) in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)
    os.truncate(tmp_path / "sparse.csv", 4_000_000_001)
    expect_capped({f"read_recording('{name}.csv')": text for name, (_, text) in tables.items()})
    (tmp_path / "sparse.csv").unlink()


def test_parquet(tmp_path, expect_capped):
    def write(name, rows, **values):
        columns = {key: pl.repeat(value, rows) for key, value in values.items()}
        pl.LazyFrame().select(**columns).sink_parquet(tmp_path / f"{name}.parquet")

    write("rows", checks.MAX_ROWS + 1, frame=True, x=True, y=True)
    write("crowd", checks.MAX_FRAMES + 1, frame=0, x=0, y=0)
    write("cell", 1000, frame=0, x=0, y=0, type="a" * 1001)
    write("game", 10**6, game_loop=0, **{f"p1_b_scv_{i}_pos_(X,Y,Z)": True for i in range(201)})
    messages = {
        "rows": "200,000,001 rows; the limit is 200,000,000",
        "crowd": "points in one frame; the limit is 50,000",
        "cell": "row 1: type is longer than the limit of 1,000 bytes",
        "game": "cells for positions; the limit is 200,000,000",
    }
    expect_capped({f"read_recording('{name}.parquet')": text for name, text in messages.items()})


POSITION = "p1_b_scv_1_pos_(X,Y,Z)"
PLAIN = {"use_dictionary": False}
PREFIXES = PLAIN | {"column_encoding": {"type": "DELTA_BYTE_ARRAY"}}


@pytest.mark.parametrize(
    ("name", "cell", "rows", "options", "message"),
    [
        ("type", "a" * 20_000, 1, PLAIN, "'type' unpacks to 20,"),
        ("type", "a" * 900, 200, PLAIN, "bytes of text; the limit is 100,000"),
        ("type", "a" * 900, 200, {}, "180,000 bytes of text"),
        ("type", "a" * 900, 200, PREFIXES, "or more bytes of text"),
        ("type", "a" * 5000, 50, PREFIXES, "'type' has a cell longer than"),
        (POSITION, "a" * 20_000, 1, PLAIN, "unpacks to 20,"),
        (POSITION, "a" * 1001, 50, {}, "has a cell longer than"),
        (POSITION, [0] * 5, 1, {}, "not single values"),
    ],
    ids=range(8),
)
def test_parquet_that_unpacks_to_too_much(
    tmp_path, monkeypatch, name, cell, rows, options, message
):
    monkeypatch.setattr(parquet_sizes, "MAX_SPARE_BYTES", 10_000)
    monkeypatch.setattr(checks, "MAX_TEXT_BYTES", 100_000)
    numbers = dict.fromkeys(("game_loop", "frame", "x", "y"), range(rows))
    table = pa.table(numbers | {name: [cell] * rows})
    parquet.write_table(table, tmp_path / "a.parquet", write_statistics=False, **options)
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "a.parquet")


def test_parquet_columns_that_are_not_read_may_hold_anything(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_sizes, "MAX_SPARE_BYTES", 10_000)
    others = {f"a {dtype}": pl.Series([None], dtype=dtype) for dtype in fuzz.DTYPES}
    others |= {"nested": [[{"x": 1, "y": "a" * 20_000}] * 2], "notes": ["a" * 20_000]}
    table = pl.DataFrame(others | {"frame": [0], "x": [1], "y": [2]})
    table.write_parquet(tmp_path / "a.parquet")
    assert read_recording(tmp_path / "a.parquet").points.tolist() == [[1, 2]]


def test_text_rows_are_counted_before_they_are_split(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "MAX_ROWS", 2)
    (tmp_path / "a.csv").write_text("frame,x,y\n" + "0,1,1\n" * 2)
    assert len(read_recording(tmp_path / "a.csv").points) == 2
    (tmp_path / "a.csv").write_text("frame,x,y\n" + "0,1,1\n" * 3)
    with pytest.raises(InputError, match="3 rows; the limit is 2"):
        read_recording(tmp_path / "a.csv")


def test_frames_may_come_from_a_generator():
    assert Recording.from_frames([[0, 0]] * n for n in range(3)).counts.tolist() == [0, 1, 2]


def test_replay_streams_that_lie_about_their_size(tmp_path, real_file, expect_capped):
    content, zeros = real_file(fuzz.SHORT_GAME).read_bytes(), bytes(replay.MAX_FILE_BYTES + 1)
    bombs = {
        "bz2": (fuzz.TRACKER, b"\x10" + bz2.compress(zeros) * 100),
        "zlib": (fuzz.GAME, b"\2" + zlib.compress(zeros, 1)),
    }
    for name, (stream, packed) in bombs.items():
        (tmp_path / name).write_bytes(fuzz.with_stream(content, stream, packed, size=10**6))
    calls = ["replay.read_events('bz2')", "replay.read_duel('zlib', 100)"]
    expect_capped(dict.fromkeys(calls, "unpacks to over the limit of 32 MiB"))


def test_a_replay_stream_in_sectors_is_read(tmp_path, real_file):
    original, path = real_file(fuzz.SHORT_GAME), tmp_path / "a.SC2Replay"
    stream, size = fuzz.unpacked(original.read_bytes(), fuzz.TRACKER), 512 << 5
    sectors = [b"\2" + zlib.compress(stream[i : i + size]) for i in range(0, len(stream), size)]
    ends = itertools.accumulate(map(len, sectors), initial=4 * len(sectors) + 4)
    packed = struct.pack(f"<{len(sectors) + 1}I", *ends) + b"".join(sectors)
    changed = fuzz.with_stream(original.read_bytes(), fuzz.TRACKER, packed, len(stream), 0x80000200)
    assert len(sectors) > 1 and fuzz.unpacked(changed, fuzz.TRACKER) == stream
    path.write_bytes(changed)
    assert replay.read_events(path) == replay.read_events(original)


def test_replay_events_past_the_longest_game(tmp_path, real_file):
    content, path = real_file(fuzz.SHORT_GAME).read_bytes(), tmp_path / "a.SC2Replay"
    stream = b"\3\0" + fuzz.vint(2**31) + fuzz.unpacked(content, fuzz.TRACKER)[4:]
    path.write_bytes(fuzz.with_stream(content, fuzz.TRACKER, stream))
    with pytest.raises(InputError, match="limit of 6 hours"):
        replay.read_duel(path, 160)


def test_replays_that_would_stall_the_parser(tmp_path, real_file, monkeypatch):
    content, path = real_file(fuzz.SHORT_GAME).read_bytes(), tmp_path / "a.SC2Replay"
    start = int.from_bytes(content[8:12], "little")
    number = b"\x09" + b"\xff" * 2**20 + b"\1"
    bits = b"\1" + fuzz.vint(2**23)[1:] + b"\xff" * 2**20
    for changed, message in [
        (fuzz.with_stream(content, fuzz.TRACKER, b"\3\0" + number), "1,024 bits"),
        (fuzz.with_stream(content, fuzz.TRACKER, b"\3\0\x09\0\x09\0" + bits), "1,024 bits"),
        (fuzz.with_stream(content, "replay.details", number), "128 KiB"),
        (fuzz.with_stream(content, "replay.initData", number), "128 KiB"),
        (content[:12] + struct.pack("<I", 2**20) + content[16:], "128 KiB"),
        (content[: start + 24] + struct.pack("<I", 10**6) + content[start + 28 :], "1,024 entries"),
    ]:
        path.write_bytes(changed)
        with pytest.raises(InputError, match=f"limit of {message}"):
            replay.read_events(path)
    monkeypatch.setattr(replay.limits, "MAX_EVENTS", 10)
    with pytest.raises(InputError, match="limit of 10 events"):
        replay.read_events(real_file(fuzz.SHORT_GAME), game_events=False)
    archive = replay.reader._Contents(content)
    archive._tracker = []
    with pytest.raises(InputError, match="limit of 10 events"):
        archive.actions(10**6)


def test_reconstruction(monkeypatch):
    races = "Terran", "Zerg"
    header = replay.ReplayHeader("9.9", 9, None, "", (160, 160), 800, races, True, 1, True)
    game = replay.Replay(header, (events.Birth(0, 1, "marine", 1, 9 + 9j),))
    births = (events.Birth(0, unit, "marine", 1, 9 + 9j) for unit in range(10_001))
    with pytest.raises(InputError, match="limit of 10,000 objects at once"):
        reconstruct.play_back(replay.Replay(game.header, tuple(births)))
    monkeypatch.setattr(checks, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="limit of 10 points in all"):
        reconstruct.play_back(game)
