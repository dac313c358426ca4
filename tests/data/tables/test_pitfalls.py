"""Tables as other tools write them give the right recording, or a message that names the flag."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hebbjax.data import TableOptions, read_recording, read_recordings, stored
from hebbjax.data.space import align
from hebbjax.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (path := tmp_path / "table.csv").write_text(text)
        recordings = read_recordings(path, TableOptions(**options))
        return recordings[0] if len(recordings) == 1 else recordings

    return read_text


def walkers(header, row, frames=range(5), individuals=(1, 2)):
    """`row` is filled with the individual i, the frame f, the row's number n, x and y."""
    pairs = enumerate((i, f) for f in frames for i in individuals)
    rows = (row.format(i=i, f=f, n=n, x=7 * i + n // 2, y=3 * i - n // 2) for n, (i, f) in pairs)
    return "\n".join([header, *rows, ""])


CLEAN = walkers("frame,id,x,y", "{f},{i},{x},{y}")


def test_ids_that_never_recur_are_not_tracks(read):
    both = walkers("frame,ID,TRACK_ID,x,y", "{f},{n},{i},{x},{y}")
    assert read(both).digest() == read(CLEAN).digest()
    assert read(walkers("frame,id,x,y", "{f},{n},{x},{y}")).ids is None
    with pytest.raises(InputError, match=r"names no tracks.*--id_column"):
        read(both, id_column="ID")


def test_each_scene_is_a_recording_even_when_read_again(read, tmp_path, monkeypatch):
    rows = CLEAN.splitlines()[1:]
    text = "episode,frame,id,x,y\n" + "".join(f"{e},{row}\n" for row in rows for e in "ba")
    scenes = read(text)
    assert [scene.name for scene in scenes] == ["table-a", "table-b"]
    monkeypatch.setattr(stored, "SHARD_POINTS", 0)
    again = [scene.load() for scene in stored.open_recordings(tmp_path / "table.csv")]
    assert [scene.name for scene in again] == ["table-a", "table-b"]
    assert {scene.digest() for scene in scenes} == {read(CLEAN).digest()}
    assert len(read(text.replace("episode", "take"), scene_column="take")) == 2


@pytest.mark.parametrize("header", ["time,x,y,x.1,y.1", "time,x,y,x2,y2", "time,ax,ay,bx,by"])
def test_a_pair_of_columns_for_each_track_is_refused(read, header):
    with pytest.raises(InputError, match="one row for each point in each frame"):
        read(f"{header}\n0,1,2,3,4\n1,2,3,4,5\n")


def test_a_boxs_corners_are_not_other_tracks(read):
    boxes = walkers("frame,id,x,y,x1,y1,x2,y2", "{f},{i},{x},{y},0,0,9,9")
    assert read(boxes).digest() == read(CLEAN).digest()


@pytest.mark.parametrize("rate", [60, 59.94, 48, 40, 75])
@pytest.mark.parametrize("missing", [(), (100, 101, 700)])
def test_a_cameras_rounded_times_have_no_false_gaps(read, rate, missing):
    ticks = np.setdiff1d(np.arange(1_500), missing)
    video = read(walkers("time,id,x,y", "{f:.2f},{i},{x},{y}", 3.014 + ticks / rate))
    assert video.ticks.tolist() == ticks.tolist()
    assert video.spacing == pytest.approx(1 / rate, rel=5e-4)


def test_real_gaps_at_a_hundred_frames_a_second_stay(read):
    ticks = np.flatnonzero(np.random.default_rng(0).random(300) < 0.7)
    video = read(walkers("time,id,x,y", "{f:.2f},{i},{x},{y}", ticks / 100))
    assert (video.spacing, video.ticks.tolist()) == (0.01, (ticks - ticks[0]).tolist())


def test_short_clips_with_rounded_times_share_one_spacing(read):
    clips = [
        read(walkers("time,id,x,y", "{f:.2f},{i},{x},{y}", np.arange(frames) / 30))
        for frames in (60, 101, 200)
    ]
    assert [len(clip) for clip in align(clips)] == [60, 101, 200]


def test_times_of_day_run_past_midnight(read):
    times = ["23:59:58", "23:59:59", "00:00:00", "00:00:01", "00:00:02"]
    night = read(walkers("time,id,x,y", "{f},{i},{x},{y}", times))
    assert night.ticks.tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(night.points, read(CLEAN).points)


def test_falling_times_are_asked_about(read):
    text = walkers("time,id,x,y", "{f},{i},{x},{y}", [720, 719, 718, 717, 716])
    with pytest.raises(InputError, match="--clock=down"):
        read(text)
    np.testing.assert_array_equal(read(text, clock="down").points, read(CLEAN).points)
    np.testing.assert_array_equal(read(text, clock="up").frames()[0], read(CLEAN).frames()[-1])


@pytest.mark.parametrize(
    ("first", "step", "unit", "spacing"),
    [(1.7e12, 250, "ms", 0.25), (45_000.5, 1 / 86_400, "d", 1), (45_000, 1 / 24, "d", 3600)],
)
def test_times_that_cannot_be_seconds_are_asked_about(read, first, step, unit, spacing):
    text = walkers("time,id,x,y", "{f:.12f},{i},{x},{y}", first + step * np.arange(5))
    with pytest.raises(InputError, match=f"line 2: .*--time_unit={unit}"):
        read(text)
    assert read(text, time_unit=unit).spacing == pytest.approx(spacing, rel=1e-4)


@pytest.mark.parametrize("marker", [-9999, 999, 1e6])
def test_a_marker_for_a_missing_position_is_named(read, marker):
    text = CLEAN + f"5,1,{marker},2\n"
    with pytest.raises(InputError, match=r"line 12: x is .*--keep_outliers"):
        read(text)
    assert read(text, keep_outliers=True).points[-1, 0] == marker


def test_columns_that_hold_no_positions_are_named(read):
    with pytest.raises(InputError, match="x and y are the same in every row"):
        read(walkers("frame,id,left,top,x,y", "{f},{i},{x},{y},-1,-1"))


@pytest.mark.parametrize("header", ["", "frame,id,x,y"])
def test_columns_names_a_table_without_a_fitting_header(read, header):
    text = walkers(header, "{f}\t{i}.0\t{x}\t{y}").lstrip()
    with pytest.raises(InputError, match="--columns=frame,id,x,y"):
        read(text)
    assert read(text, columns="frame,id,x,y").digest() == read(CLEAN).digest()
    with pytest.raises(InputError, match=r"--columns has 3 names, but line \d has 4"):
        read(text, columns="frame,x,y")


def test_labels_and_units_under_the_header(read):
    header = "TRACK_ID,POSITION_X,POSITION_Y,POSITION_T\nTrack ID,X,Y,T\n,(micron),(micron),(min)"
    cells = read(walkers(header, "{i},{x},{y},{f}"))
    assert (cells.unit, cells.spacing, cells.counts.tolist()) == ("micron", 60, [2] * 5)


def test_owners_may_be_blank_or_differ_in_case_and_types_have_another_name(read):
    scene = read("frame,id,team,OBJECT_TYPE,x,y\n0,1,Red,a,1,2\n0,2,red,b,3,4\n0,3,,a,5,6\n")
    assert scene.owners.tolist() == [0, 0, -1]
    assert scene.type_names == ("a", "b")


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_data_frame_stands_for_a_file(read, tmp_path, library):
    expected = read(walkers("frame,id,type,x,y", "{f},{i},kind{i},{x},{y}")).digest()
    frame = library.read_csv(path := tmp_path / "table.csv")
    assert [r.digest() for r in read_recordings([frame, path])] == [expected] * 2
    assert [r.digest for r in stored.open_recordings(frame)] == [expected]


def test_real_crowds_and_the_pedestrian_benchmark(real_data):
    options = TableOptions(columns="frame,id,x,y", spacing=0.4)
    scenes = read_recordings(real_data / "eth_ucy", options)
    assert [scene.spacing for scene in scenes] == [0.4] * 8
    crowd = read_recording(real_data / "crowds" / "ao_300.txt")
    assert (len(crowd), crowd.spacing, len(np.unique(crowd.ids))) == (959, 1 / 16, 348)
