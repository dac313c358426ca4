import datetime
import random
import re
import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hebbjax.data import MAP_CELLS, TableOptions, read_recording, same_spacing
from hebbjax.errors import InputError

TABLE = """frame,seconds,id,owner,type,x,y
0,1.5,1,1,SCV,128.925,44.5
0,1.5,2,2,Marine,12.25,4.125
1,2.0,1,1,SCV,129.5,44.75
2,2.5,1,1,SCV,130.25,45.0
2,2.5,3,2,SiegeTank,1.5,2.5
"""


def shuffled(text):
    header, *rows = text.splitlines()
    random.Random(0).shuffle(rows)
    return "\n".join([header, *rows])


SPELLINGS = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda t: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', t),
    "tabs": lambda t: t.replace(",", "\t"),
    "aligned with spaces": lambda t: t.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": lambda t: t.replace(",", ", "),
    "header in a comment": lambda t: "# x and y by frame\n#\t" + t.replace(",", "\t"),
    "byte-order mark": lambda t: "\ufeff" + t,
    "windows line ends": lambda t: t.replace("\n", "\r\n"),
    "upper case": str.upper,
    "title rows": lambda t: "Positions x and y by frame\nExported 2024,,\n\n" + t,
    "blank rows": lambda t: t.replace("\n", "\n\n,,,,,,\n"),
    "comments between rows": lambda t: t.replace("\n", "\n# a note, with a comma\n"),
    "everything quoted": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t),
    "trailing separators": lambda t: t.replace("\n", ",\n"),
    "shuffled rows": shuffled,
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode())
        return read_recording(path, TableOptions(**options))

    return read_text


def track(header, values):
    return f"{header},x,y\n" + "".join(f"{value},1,2\n" for value in values)


def test_every_column_is_read(read):
    recording = read(TABLE)
    assert recording.frames()[0].tolist() == [[128.925, 44.5], [12.25, 4.125]]
    assert recording.counts.tolist() == [2, 1, 2]
    assert (recording.spacing, recording.start) == (0.5, 1.5)
    assert (recording.name, recording.origin, recording.unit) == ("table", "table", MAP_CELLS)
    assert recording.ids.tolist() == [1, 2, 1, 1, 3]
    assert recording.owners.tolist() == [1, 2, 1, 1, 2]
    assert recording.type_names == ("marine", "scv", "siegetank")
    assert recording.types.tolist() == [1, 0, 1, 1, 2]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_recording(read, spelling):
    assert read(SPELLINGS[spelling](TABLE)).digest() == read(TABLE).digest()


def test_row_order_does_not_matter_without_ids(read):
    assert read(shuffled(TABLE), id_column="").digest() == read(TABLE, id_column="").digest()


def test_parquet_gives_the_same_recording(read, tmp_path):
    table = pl.read_csv(TABLE.encode()).cast({"type": pl.Categorical, "id": pl.Float32})
    table.write_parquet(tmp_path / "game[1].parquet")
    assert read_recording(tmp_path / "game[1].parquet").digest() == read(TABLE).digest()


@pytest.mark.parametrize(
    "zero", [datetime.datetime(2024, 3, 1), datetime.timedelta(0)], ids=["datetime", "duration"]
)
def test_parquet_times_may_be_temporal(tmp_path, zero):
    times = [zero + datetime.timedelta(milliseconds=250 * tick) for tick in (0, 1, 2, 4)]
    pl.DataFrame({"time": times, "x": 1, "y": 2}).write_parquet(tmp_path / "a.parquet")
    recording = read_recording(tmp_path / "a.parquet")
    assert (recording.spacing, recording.ticks.tolist()) == (0.25, [0, 1, 2, 4])


def test_options_name_unusual_columns(read):
    text = "Bild,Who,East (m),North (m),z\n3,b,1,2,9\n3,a,3,4,8\n"
    names = {
        "frame_column": "bild",
        "id_column": "Who",
        "x_column": "east",
        "y_column": "North (m)",
    }
    flat = read(text, **names, spacing=0.1)
    assert (flat.points.tolist(), flat.unit, flat.spacing) == ([[3, 4], [1, 2]], "m", 0.1)
    assert read(text, **names, z_column="z").points.tolist() == [[3, 4, 8], [1, 2, 9]]


def test_frame_rate_may_be_in_a_comment(read):
    recording = read("# framerate: 25 fps\n# id frame x/cm y/cm\n1 50 1 2\n1 52 3 4\n1 54 5 6\n")
    assert (recording.spacing, recording.start, recording.unit) == (0.08, 2.0, "cm")


def test_ids_may_start_with_a_hash(read):
    assert read("id,frame,x,y\n#7,0,1,2\n#8,0,3,4\n").counts.tolist() == [2]


def test_accented_names_are_one_type(read):
    names = [unicodedata.normalize(form, "Café") for form in ("NFC", "NFD")]
    assert read(track("frame,type", [f"0,{name}" for name in names])).type_names == ("café",)


@pytest.mark.parametrize(
    ("header", "values", "ticks", "spacing"),
    [
        ("frame", [5], [0], None),
        ("frame", [3, 4, 7, 8], [0, 1, 4, 5], None),
        ("frame", [0, 10, 20, 50, 60], [0, 1, 2, 5, 6], None),
        ("frame", [0, 1, 3, 6, 10, 15], [0, 1, 3, 6, 10, 15], None),
        ("frame", [0, 6, 12, 18, 25, 31, 37], [0, 1, 2, 3, 5, 6, 7], None),
        ("time", [0.1, 0.2, 0.3, 0.30000000000000004, 0.6], [0, 1, 2, 5], 0.1),
        ("time", [round(i / 30, 2) for i in range(31)], list(range(31)), 1 / 30),
        ("time_ms", [0, 40, 80], [0, 1, 2], 0.04),
        ("Time [min]", [0, 1, 2], [0, 1, 2], 60),
        ("time", ["0:59:59.5", "1:00:00", "1:00:00.5"], [0, 1, 2], 0.5),
        ("time", ["2024-03-01T23:59:59Z", "2024-03-02T00:00:00Z"], [0, 1], 1),
        ("frame,time", ["0,0", "1,0.5", "2,1", "3,9", "4,9.5"], [0, 1, 2, 18, 19], 0.5),
        ("frame,time", [f"{i},{i // 4}" for i in range(9)], list(range(9)), 0.25),
    ],
)
def test_time_grid(read, header, values, ticks, spacing):
    recording = read(track(header, values))
    assert recording.ticks.tolist() == ticks
    assert recording.spacing == pytest.approx(spacing)


@given(missing=st.sets(st.integers(1, 58), max_size=15), spacing=st.floats(0.02, 100))
def test_rounded_times_recover_their_grid(tmp_path_factory, missing, spacing):
    ticks = sorted(set(range(60)) - missing)
    path = tmp_path_factory.getbasetemp() / "rounded.csv"
    path.write_text(track("time", [round(7 + tick * spacing, 3) for tick in ticks]))
    recording = read_recording(path)
    assert recording.ticks.tolist() == ticks
    assert recording.spacing == pytest.approx(spacing, abs=5e-4)


@pytest.mark.parametrize(
    ("x", "y", "decimal", "point"),
    [
        ("1,234", "0,5", None, [1.234, 0.5]),
        ("1,234.5", "2.5", None, [1234.5, 2.5]),
        ("1.234,5", "2,5", None, [1234.5, 2.5]),
        ("1\u00a0234,5", "\u22122,5", None, [1234.5, -2.5]),
        ("1,234", "2", ",", [1.234, 2]),
        ("1,234", "2", ".", [1234, 2]),
    ],
)
def test_decimal_marks(read, x, y, decimal, point):
    assert read(f"frame;x;y\n0;{x};{y}\n", decimal=decimal).points.tolist() == [point]


@pytest.mark.parametrize(
    ("kinds", "x", "unit"),
    [
        (["Siege_Tank", "ZERGLING", "crate"], 200, MAP_CELLS),
        (["marine", "zergling"], 300, ""),
        (["marine", "car", "bus"], 200, ""),
        (["drone", "queen"], 200, ""),
    ],
)
def test_game_tables_are_recognised(read, kinds, x, unit):
    assert read("frame,type,x,y\n" + "".join(f"0,{kind},{x},1\n" for kind in kinds)).unit == unit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("frame,x,y\n", "no rows below the header"),
        ("0,1,2\n", "line 1 holds numbers, but no header"),
        ("frame,lon,lat\n0,1,2\n", "no x among the columns 'frame', 'lon', 'lat'.*--x_column"),
        ("id,x,y\n0,1,2\n", "no frame or time"),
        ("frame,x,X,y\n0,1,2,3\n", "the x column could be 'x' or 'X'"),
        ("frame,x/m,y/cm\n0,1,2\n", "different units"),
        ("Title\nframe,x,y\n\n0,1,2\n1,NaN,2\n", "line 5: x is 'NaN', not a finite number"),
        ("frame,x,y\n0,1,\n", "line 2: y is missing"),
        ('frame,note,x,y\n0,"two\nlines",1,2\n1,,?,2\n', r"line 4: x is '\?'"),
        ("frame,x,y\n0,1,2\n#N/A,1,2\n", "line 3: frame is '#N/A'"),
        ("frame,x,y\n0.5,1,2\n", "line 2: frame is '0.5', not a frame number"),
        ("frame,x,y\n0,1,5,2,5\n", "line 2 has more fields"),
        ("frame,x,y,z\n0,1,2,3\n1,2,3\n", "line 3 has fewer fields"),
        ("frame x y z\n0 1 2 3\n1 2 3\n", "line 3 has fewer fields"),
        ('frame,x,y\n0,1,2\n1,"1,2\n2,1,2\n', "quotation mark is out of place, on line 3"),
        ("frame;x;y\n0;1,234;2\n", "line 2: x is '1,234'.*--decimal"),
        ("frame;x;y\n0;1,5;128.925\n", "line 2: x is '1,5'.*--decimal"),
        ("frame,id,x,y\n0,,1,2\n", "line 2: id is missing"),
        (track("frame,id", ["5,a", "0,b", "5,a", "0,b"]), "line 4 repeats frame 5.*from line 2"),
        (track("time", [0, 1, 2.4, 3, 4.7, 5.3]), r"line \d: the times are not evenly spaced"),
        (track("time,id", [f"{i},{i % 2}" for i in range(8)]), "do not share their times"),
        (track("time", ["01/03/2024 10:00:00"]), "line 2: .*a date in an unknown order"),
        (track("time", ["2024-13-45 10:00:00"]), "line 2: .*not a timestamp"),
        (track("time/beats", [0]), "the unit of 'time/beats' is unknown"),
        (track("frame,time", ["0,1", "1,0"]), "line 3: frame 1 has an earlier time"),
        (track("frame,time", ["0,0", "1,1", "0,9"]), "line 4: frame 0 has rows whose times"),
        pytest.param(track("frame", [0] * 50_001), "line 2 has 50,001 points", id="crowded"),
    ],
)
def test_bad_tables_get_one_line_that_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"^[^\n]*table\.csv: [^\n]*{message}[^\n]*$"):
        read(text)


def test_named_column_must_exist(read):
    with pytest.raises(InputError, match="--z_column=height is not among the columns 'frame'"):
        read(TABLE, z_column="height")


@pytest.mark.parametrize(
    ("name", "message"), [("a.csv", "not UTF-8"), ("a.parquet", "not Parquet")]
)
def test_other_bytes_are_refused(tmp_path, name, message):
    (tmp_path / name).write_bytes(TABLE.encode("utf-16"))
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / name)


def test_real_games(real_file):
    tvt, tvp = (read_recording(real_file(f"games/{name}")) for name in ("tvt.csv", "tvp.csv"))
    assert (len(tvt), tvt.counts.max(), len(tvp), tvp.counts.max()) == (456, 72, 396, 54)
    assert tvt.ticks.tolist() == list(range(456))
    assert tvt.spacing == pytest.approx(22 / 22.4, rel=1e-5)
    assert same_spacing(tvt.spacing, tvp.spacing)
    assert tvt.unit == tvp.unit == MAP_CELLS


def test_real_game_in_every_spelling(real_file, read):
    text = real_file("games/tvt.csv").read_text()
    assert {read(spell(text)).digest() for spell in SPELLINGS.values()} == {read(text).digest()}


def test_real_pedestrians(real_data):
    crowd = read_recording(real_data / "pedestrians" / "bi_corr_400_b_03.txt")
    assert (len(crowd), crowd.counts.max(), len(np.unique(crowd.ids))) == (3247, 50, 480)
    assert (crowd.dim, crowd.spacing, crowd.unit) == (2, 0.04, "cm")
