"""Seeded damage to each kind of file: a reader gives a result or one line of `InputError`."""

import importlib.util
import io
import json
import random
import re
import struct
import zipfile

import mpyq
import numpy as np
import polars as pl
import pytest

from hebbjax.data import Recording, read_recording, save_recording
from hebbjax.data.sc2 import reconstruct, replay
from hebbjax.errors import InputError
lazy from hebbjax.win.games import timeline

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHORT_GAME = "replays/assorted/c0d1a58ab45184c2.SC2Replay"
TRACKER, GAME = "replay.tracker.events", "replay.game.events"
STREAMS = (TRACKER, GAME, "replay.details", "replay.initData", "replay.gamemetadata.json")

TABLE = {
    "frame": [0, 0, 1, 1, 2, 2, 4, 4],
    "time": [0.0, 0.0, 0.5, 0.5, 1.0, 1.0, 2.0, 2.0],
    "id": [1, 2] * 4,
    "owner": ["red", "blue"] * 4,
    "type": ["marine", "zealot"] * 4,
    "x": [1.5 * row for row in range(8)],
    "y": [9.25 - row for row in range(8)],
}
WIDE_GAME = {
    "game_loop": [22, 44, 66],
    "p1_bot_scv_001_pos_(X,Y,Z)": [None, "(1, 2, 9)", "destroyed"],
    "p2_bot_adept_001_pos_(X,Y,Z)": ["(7, 8, 9)"] * 3,
}
CELLS = [
    *("", " ", '"', '""', '"a\nb"', "#", ",", ";", "\t", "\r", "\0", "\ufeff", "é", "x", "time"),
    *("nan", "inf", "-0", "1e308", "-1e308", "5e-324", "1e-300", "1e12", "9" * 19, "9" * 400),
    *("1,5", "1.234,5", "1:02:03", "9" * 400 + ":00:00", "2024-03-01 10:00:00", "0000-00-00"),
    *("2024-03-01T10:00:00+02:00", "01/02/2024", "(1e308, 1, 1)", "(nan, 1, 1)", "# fps: 1"),
]
DTYPES = [
    *(pl.Boolean, pl.Int8, pl.UInt64, pl.Int128, pl.Float16, pl.Float32, pl.Decimal(38, 2)),
    *(pl.String, pl.Categorical, pl.Binary, pl.Null, pl.List(pl.Float64), pl.Date, pl.Time),
    *(pl.Datetime("ns", "Asia/Seoul"), pl.Datetime("ms"), pl.Duration("ms")),
]
JSON_VALUES = [None, True, -1, 10**400, float("nan"), "", "ids", [], [1], [[]], {"a": 1}]
RECORDING = Recording.from_frames(
    [[[0, 0.1], [4, 1]], [], [[5, 1]]],
    spacing=0.2,
    ids=[[1, 2], [], [1]],
    types=[["car", "bus"], [], ["car"]],
)


def damaged(content, rng):
    """Overwrites, inserts, removes or repeats a few bytes."""
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, size = rng.randrange(len(content) + 1), rng.choice([1, 1, 1, 2, 4, 30])
        new = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size, content[:size]])
        removed, new = rng.choice([(size, new)] * 6 + [(0, new), (size, b""), (len(content), b"")])
        content[at : at + removed] = new
    return bytes(content)


def attempt(read, path, content):
    """The result, or None if the file is refused."""
    path.write_bytes(content)
    try:
        return read(path)
    except InputError as error:
        assert "\n" not in str(error)
        return None


def parquet(table):
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def with_member(path, name, change):
    """An `.npz` file's bytes with one member changed, and valid checksums."""
    file = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.namelist():
            content = old.read(member)
            new.writestr(member, change(content) if member == f"{name}.npy" else content)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def with_stream(content, stream, packed, size=None, flags=0x81000200):
    """A replay's bytes with one stream replaced. The archive is told that it unpacks to `size`."""
    archive = mpyq.MPQArchive(io.BytesIO(content), listfile=False)
    blocks, start = archive.block_table, archive.header["offset"]
    entry = (len(content) - start, len(packed), size or len(packed), flags)
    blocks[archive.get_hash_table_entry(stream).block_table_index] = entry
    key, seed, table = archive._hash("(block table)", "TABLE"), 0xEEEEEEEE, b""
    for word in (word for block in blocks for word in block):  # The format encrypts its tables.
        seed = (seed + archive.encryption_table[0x400 + key % 256]) % 2**32
        table += struct.pack("<I", (word ^ (key + seed)) % 2**32)
        key = ((~key << 21) + 0x11111111 | key >> 11) % 2**32
        seed = (word + 33 * seed + 3) % 2**32
    at = start + archive.header["block_table_offset"]
    return content[:at] + table + content[at + len(table) :] + packed


def unpacked(content, stream):
    return mpyq.MPQArchive(io.BytesIO(content), listfile=False).read_file(stream)


def vint(number):
    """A whole number as a replay stores it."""
    rest = 2 * abs(number) + (number < 0)
    groups = [rest >> shift & 127 for shift in range(0, rest.bit_length() or 1, 7)]
    return b"\x09" + bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def with_odd_number(stream, rng):
    """Replaces a number with another, or with another type, so that the stream still decodes."""
    at = rng.randrange(len(stream) - 100)
    found = re.compile(rb"(?<=[\0\2\4\6\10\12\14])\x09[\x80-\xff]*[\0-\x7f]").search(stream, at)
    start, end = found.span() if found else (at, at)
    numbers = [0, 1, 2, 3, -1, 255, rng.randrange(300), 2**31, 2**63, 10**40, 10**400]
    value = rng.choice([*map(vint, numbers), b"\4\0", b"\0\0", b"\5\0", b"\2\2a"])
    return stream[:start] + value + stream[end:]


def read_replay_every_way(path):
    header = replay.read_header(path)
    assert type(header.loops) is int and header.loops >= 0
    assert isinstance(header.data_version or "", str)
    if importlib.util.find_spec("hebbjax.win"):
        assert np.isfinite(timeline.read_timeline(path).stats).all()
    return reconstruct.reconstruct(path)


@pytest.mark.parametrize("seed", range(4))
def test_text_tables(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(100):
        names = [name for name in TABLE if name in "xy" or rng.random() < 0.7]
        rows = [names[:], *([str(TABLE[name][row]) for name in names] for row in range(8))]
        for _ in range(rng.randrange(3)):
            column, cell = rng.randrange(len(names)), rng.choice(CELLS)
            for row in rng.sample(rows, 1) if rng.random() < 0.6 else rows[1 : rng.randrange(12)]:
                row[column] = cell
        content = "\n".join(map(rng.choice(",;\t| ").join, rows)).encode()
        content = damaged(content, rng) if rng.random() < 0.3 else content
        attempt(read_recording, tmp_path / "a.csv", content)


@pytest.mark.parametrize("seed", range(2))
def test_parquet_columns_of_any_type(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(100):
        table = pl.DataFrame(rng.choice([TABLE, TABLE, WIDE_GAME]))
        table = table.drop(rng.choice(["frame", "time", "id"]), strict=False)
        name = rng.choice(table.columns)
        odd = rng.choice([None, 2**63 - 1, -(2**63), 1e308, float("nan"), rng.choice(CELLS)])
        cells = [odd if rng.random() < 0.3 else row for row in range(table.height)]
        column = pl.Series(name, cells, strict=False)
        try:
            column = column.cast(rng.choice([*DTYPES, *[column.dtype] * 5]), strict=False)
        except pl.exceptions.PolarsError:
            continue
        attempt(read_recording, tmp_path / "a.parquet", parquet(table.with_columns(column)))


@pytest.mark.parametrize("seed", range(2))
def test_damaged_parquet(tmp_path, seed):
    rng = random.Random(seed)
    files = [parquet(pl.DataFrame(columns)) for columns in (TABLE, WIDE_GAME)]
    for _ in range(100):
        attempt(read_recording, tmp_path / "a.parquet", damaged(rng.choice(files), rng))


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_recording_is_refused_or_exact(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "a.npz"
    save_recording(RECORDING, path)
    content = path.read_bytes()
    for _ in range(200):
        result = attempt(read_recording, path, damaged(content, rng))
        assert result is None or result.digest() == RECORDING.digest()


@pytest.mark.parametrize("seed", range(2))
def test_recordings_that_another_program_wrote(tmp_path, seed):
    rng, good = random.Random(seed), tmp_path / "good.npz"
    save_recording(RECORDING, good)
    with np.load(good) as file:
        arrays = dict(file)
    header = json.loads(arrays["hebbjax_recording"].item())
    for _ in range(200):
        name = rng.choice(list(arrays))
        if name == "hebbjax_recording":
            array = json.dumps(header | {rng.choice(list(header)): rng.choice(JSON_VALUES)})
        else:
            array = rng.choice([arrays[name], arrays[name].T, arrays[name][1:], arrays[name][0]])
            array = array.astype(rng.choice(["u8", ">i4", "f2", "c8", "U3", "M8[s]", "O"]))
        member = npy(array) if rng.random() < 0.6 else damaged(npy(arrays[name]), rng)
        content = with_member(good, name, lambda _, member=member: member)
        if result := attempt(read_recording, tmp_path / "a.npz", content):
            assert all(isinstance(text, str) for text in (result.unit, *result.type_names))


@pytest.mark.parametrize("seed", range(1))
def test_a_damaged_replay_is_refused_or_exact(tmp_path, real_file, seed):
    rng, original = random.Random(seed), real_file(SHORT_GAME)
    content, expected = original.read_bytes(), replay.read_events(original).events
    for _ in range(20):
        # Nothing guards the version and the length at the start, so only the rest must be exact.
        start = rng.choice([1024, len(content) - 1000])
        changed = content[:start] + damaged(content[start:], rng)
        result = attempt(replay.read_events, tmp_path / "a.SC2Replay", changed)
        assert result is None or result.events == expected


@pytest.mark.parametrize("seed", range(2))
def test_damage_inside_a_replay(tmp_path, real_file, seed):
    rng, content = random.Random(seed), real_file(SHORT_GAME).read_bytes()
    streams = {name: unpacked(content, name) for name in STREAMS}
    for _ in range(10):
        name = rng.choice([*STREAMS, "header", "numbers", "numbers", "numbers"])
        if name == "header":
            change = rng.choice([damaged, with_odd_number])
            changed = change(content[:200], rng)[:1024].ljust(1024, b"\0") + content[1024:]
        elif name == "numbers":
            changed = with_stream(content, TRACKER, with_odd_number(streams[TRACKER], rng))
        else:
            changed = with_stream(content, name, damaged(streams[name], rng))
        attempt(read_replay_every_way, tmp_path / "a.SC2Replay", changed)
