import dataclasses

import numpy as np
import polars
import pytest
from PIL import Image

import hebbjax
from hebbjax import InputError
from hebbjax.report.forecast_files import write_forecast


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
def test_a_written_forecast_is_the_models(paper_run, skirmish, tmp_path, suffix):
    write_forecast(paper_run, [skirmish], [tmp_path / f"out{suffix}"], frame=20, steps=3)
    (written,) = hebbjax.read_recordings(tmp_path / f"out{suffix}")
    expected = hebbjax.load(paper_run).predict(skirmish.frames(0, 21), 3)
    np.testing.assert_allclose(np.sort(written.frames(), axis=1), np.sort(expected, axis=1))


def test_drawings_take_any_name_and_repeat_exactly(paper_run, skirmish, tmp_path):
    named = [dataclasses.replace(skirmish, name=r"$\nonsense{$")]
    paths = [tmp_path / name for name in ("a.png", "a.gif", "a.pdf", "a.npz")]
    for _ in range(2):
        assert "after frame 195" in write_forecast(paper_run, named, paths)
    with Image.open(paths[1]) as animation:
        assert animation.n_frames == 4


def test_another_file_is_kept_unless_asked(paper_run, skirmish, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("mine")
    with pytest.raises(InputError, match="holds something else"):
        write_forecast(paper_run, [skirmish], [path])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    write_forecast(paper_run, [skirmish], [path], overwrite=True)
    assert path.read_text().startswith("step,seconds,x,y,forecast_from")


def test_the_forecasters_table_says_which_point_each_row_follows(
    forecaster_run, skirmish, tmp_path
):
    write_forecast(forecaster_run, [skirmish], [tmp_path / "out.csv"], steps=2)
    table = polars.read_csv(tmp_path / "out.csv").filter(step=2)
    np.testing.assert_array_equal(table["last_x", "last_y"], skirmish.frames()[-1])
    np.testing.assert_allclose(
        table["x", "y"], hebbjax.load(forecaster_run).predict(skirmish, 2)[1]
    )


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_table_carries_the_labels_as_given_and_the_futures(tmp_path, suffix):
    people = [("=1+1", "Home", "Keeper"), ("Zoë", None, "Back")]
    rows = [(t, *labels, t, 9 * n) for t in range(5) for n, labels in enumerate(people)]
    table = polars.DataFrame(rows, ["frame", "id", "owner", "type", "x", "y"], orient="row")
    recordings, path = hebbjax.read_recordings(table), tmp_path / f"out{suffix}"
    write_forecast(None, recordings, [path], steps=3, samples=2)
    written = (polars.read_csv if suffix == ".csv" else polars.read_parquet)(path)
    guard = "'" * (suffix == ".csv")
    expected = [(f"{guard}=1+1", "Home", "keeper"), ("Zoë", None, "back")]
    assert written["id", "owner", "type"].rows() == expected * 9
    futures = written.filter(polars.col("sample") > 0)["x", "y"]
    np.testing.assert_allclose(futures, hebbjax.load().sample(table, 3, 2).reshape(-1, 2))


def test_the_shipped_forecaster_needs_only_data(skirmish, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    history = [skirmish.select(slice(30))]
    write_forecast(None, history)
    assert polars.read_csv(f"{skirmish.name}.forecast.csv").height == 25 * skirmish.counts[29]
    write_forecast(None, history, ["a.png", "a.gif"], steps=2, memory="memory.png")
    for name in ("a.png", "a.gif", "memory.png"):
        with Image.open(name) as picture:
            colours = {colour for _, colour in picture.convert("RGB").getcolors(2**24)}
        assert len(colours) > 100


def test_other_models_have_no_memory_to_draw(paper_run, skirmish, tmp_path):
    with pytest.raises(InputError, match="need the forecaster, not paper"):
        write_forecast(paper_run, [skirmish], memory=tmp_path / "memory.png")
