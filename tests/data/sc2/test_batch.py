import os
import sys
from pathlib import Path

import pytest

from hebbjax.data.sc2.batch import Done, Failed, find_by_suffix, run_batch
from hebbjax.errors import InputError


@pytest.mark.parametrize("workers", [1, 2])
def test_each_failure_costs_one_file(workers):
    def work(path):
        if path.name == "crash":
            os._exit(1)
        if path.name == "refused":
            raise InputError("it is refused")
        if path.name == "bug":
            raise ValueError("two\nlines")
        return path.name.upper()

    paths = [Path(name) for name in ("a", "crash", "b", "refused", "bug", "c")]
    outcomes = list(run_batch(work, paths, workers))
    assert sorted(outcomes, key=lambda outcome: paths.index(outcome.path)) == [
        Done(paths[0], "A"),
        Failed(paths[1], "the worker process crashed or ran out of memory"),
        Done(paths[2], "B"),
        Failed(paths[3], "it is refused"),
        Failed(paths[4], "unexpected ValueError: two lines"),
        Done(paths[5], "C"),
    ]


def test_workers_can_extract_without_importing_jax():
    def work(_):
        import hebbjax.data.sc2.extract  # noqa: F401

        return "jax" in sys.modules

    assert "jax" in sys.modules
    assert list(run_batch(work, [Path("a")])) == [Done(Path("a"), False)]


def test_work_does_not_run_ahead_of_the_reader(tmp_path):
    outcomes = run_batch(Path.touch, [tmp_path / str(n) for n in range(20)], workers=1)
    next(outcomes)
    outcomes.close()
    assert 1 <= len(list(tmp_path.iterdir())) <= 2


def test_there_must_be_a_worker():
    with pytest.raises(InputError, match="at least 1"):
        next(run_batch(Path.touch, [Path("a")], workers=0))


def test_files_are_found_at_any_depth_and_in_any_case(tmp_path):
    (tmp_path / "d.log").mkdir()
    for name in ("b.log", "d.log/a.LOG", "._b.log", "c.txt"):
        (tmp_path / name).touch()
    assert find_by_suffix(tmp_path, ".Log") == [tmp_path / "b.log", tmp_path / "d.log/a.LOG"]
    assert find_by_suffix(tmp_path / "c.txt", ".log") == [tmp_path / "c.txt"]
    with pytest.raises(InputError, match=r"holds no \.csv file"):
        find_by_suffix(tmp_path, ".csv")


def test_links_are_followed_and_each_file_is_found_once(tmp_path):
    source = tmp_path / "above" / "source"
    for name in ("above/source/z/a.log", "above/neighbour.log", "elsewhere/b.log"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"again": "z", "a.log": "z/a.log", "z/back": "..", "up": "..", "far": "../../elsewhere"}
    dangling = {"gone.log": "x", "loop.log": "loop.log", "unmounted": "y"}
    for name, target in (links | dangling | {"notes.txt": "w"}).items():
        (source / name).symlink_to(target)
    found = [path.relative_to(source).as_posix() for path in find_by_suffix(source, ".log")]
    assert found == ["far/b.log", *dangling, "z/a.log"]
    assert find_by_suffix(source / "gone.log", ".log") == [source / "gone.log"]
