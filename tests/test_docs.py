"""The examples in the manual and the docstrings run, and the manual's links lead somewhere."""

import doctest
import importlib
import inspect
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from concurrent import futures
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hebbjax
from hebbjax.data import save_recording
from hebbjax.training import catalogue, configs
from tests.conftest import REPOSITORY, TINY_SETTINGS
from tests.examples import REFERENCE, assert_examples_hold

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
# The sweep's example runs in its own tests.
WITH_EXAMPLES = sorted(
    path
    for path in REPOSITORY.glob("hebbjax/**/*.py")
    if ">>>" in path.read_text("utf-8") and path.name != "reproduce.py"
)
ENTRIES = re.findall(
    r"^::: (\S+)\n(?:    options:\n      members: \[(.*)\])?",
    REFERENCE,
    re.MULTILINE,
)
SHORT_DUELS = (
    "assorted/c0d1a58ab45184c2",
    "assorted/5affa0c1d3fd7092",
    "tournament/cheeseadelphia/a27925b6b8289b5b",
)
# These need the network, other hosts or a quiet machine, or are the tests.
ONLY_PARSED = r"\b(pip|make|download|coordinator|benchmark)\b"
DOWNLOADED = (
    *("games/a", "crowds/a", "pedestrians/a"),
    *(f"tournament/cheeseadelphia/{name}" for name in ("070d", "074f", "01af", "0275", "0623")),
)
SMALL_COMMAND = f"""#!{sys.executable}
import sys
from hebbjax import cli
from hebbjax.training import configs

small = { ({n: v for n, v in TINY_SETTINGS.items() if n != "encoder.k"})!r}
for changes in configs._CHANGES.values():
    changes |= small
if sys.argv[1] == "reproduce":
    from hebbjax.reproduction import configs

    configs._CHANGES["quick"] |= small | dict(cells="main")
cli.main()
"""


def blocks(page, language):
    return re.findall(
        f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def command_lines(page):
    return "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def write_table(recording, path):
    (x, y), frame = recording.points.T, np.repeat(recording.ticks, recording.counts)
    seconds = frame * recording.spacing
    Path(path).parent.mkdir(exist_ok=True)
    pl.DataFrame({"frame": frame, "seconds": seconds, "x": x, "y": y}).write_csv(path)


def copy_replays(request, *folders):
    """Gives the current folder a game.SC2Replay, and each of `folders` a few."""
    replays = request.getfixturevalue("real_data") / "replays"
    shutil.copyfile(replays / f"{SHORT_DUELS[0]}.SC2Replay", "game.SC2Replay")
    for folder in map(Path, folders):
        folder.mkdir(parents=True, exist_ok=True)
        for name in (f"{duel}.SC2Replay" for duel in SHORT_DUELS):
            shutil.copyfile(replays / name, folder / Path(name).name)


@pages_with("python")
def test_python_examples_run(page, request, skirmish, tmp_path, monkeypatch):
    code = "\n".join(blocks(page, "python"))
    monkeypatch.chdir(tmp_path)
    if "MODELS" in code:  # So that the entry is taken out again.
        monkeypatch.setitem(catalogue.MODELS, "drift", None)
    if "SC2Replay" in code:
        copy_replays(request, "data/replays/tournament/cheeseadelphia")
    if "mnist_5k" in code:
        shutil.copy(request.getfixturevalue("real_file")("digits/mnist_5k.csv.gz"), tmp_path)
    if "hebbjax.train(" in code:
        monkeypatch.setitem(configs._CHANGES, "paper", configs._PAPER | TINY_SETTINGS)
        write_table(skirmish.select(slice(100)), "a.csv")
        write_table(skirmish.select(slice(100, None)), "b.csv")
    names = {}
    exec(compile(code, page.name, "exec"), names)
    assert len(names) > 2


def test_the_tour_is_a_notebook():
    """Jupytext makes a cell of every fenced block, and a shell's would run too."""
    fences = re.findall("^```(.+)", (REPOSITORY / "docs/tour.md").read_text("utf-8"), re.MULTILINE)
    assert set(fences) == {"python"}


@pages_with("pycon")
def test_worked_examples_print_what_they_show(page):
    text = "\n".join(blocks(page, "pycon"))
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "", "", 0))
    assert result.attempted
    assert not result.failed


@pytest.fixture(scope="module")
def examples_folder(tmp_path_factory):
    """Several examples train the same run, and the later ones find it finished."""
    return tmp_path_factory.mktemp("examples")


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_docstring_examples_print_what_they_show(path, request, examples_folder, monkeypatch):
    monkeypatch.chdir(examples_folder)
    if re.search(r'>>> .*(SC2Replay|"replays")', path.read_text("utf-8")):
        copy_replays(request, "replays")
    name = ".".join(path.relative_to(REPOSITORY).with_suffix("").parts)
    assert_examples_hold(importlib.import_module(name))


def test_the_reference_has_every_public_name():
    listed = {name.rpartition(".")[2] for name, _ in ENTRIES}
    assert set(hebbjax.__all__) - listed == {"InputError", "rules"}


@pytest.mark.parametrize(("name", "members"), ENTRIES, ids=lambda x: x.rpartition(".")[2])
def test_the_reference_gives_arguments_results_and_an_example(name, members):
    entry = pkgutil.resolve_name(name)
    methods = [getattr(entry, member) for member in re.findall(r"\w+", members)]
    for function in filter(callable, methods if inspect.isclass(entry) else [entry]):
        signature, text = inspect.signature(function), function.__doc__
        described = " ".join(re.findall(r"^    ([\w*, ]+):", text, re.MULTILINE))
        assert set(signature.parameters) - set(re.findall(r"\w+", described)) <= {"self"}
        assert ("Returns:" in text) == (signature.return_annotation is not None)
        assert re.search(rf"(>>>|\.\.\.) .*{function.__name__}\(", text + entry.__doc__)
    assert methods or ">>>" in entry.__doc__


@pytest.mark.thorough
@pages_with("sh")
def test_commands_run(page, request, tmp_path, monkeypatch):
    """With small budgets. The figures on the results page take hours, so it is only parsed."""
    script = "\n".join(line for line in command_lines(page) if not re.search(ONLY_PARSED, line))
    if page.name == "results.md" or not script:
        pytest.skip("its commands are only parsed")
    monkeypatch.chdir(tmp_path)
    if "--replays" in script:
        copy_replays(request, "replays/tournament", "other")
    tables = ("a", "b", "c", "game", "sets", "tracks", "games/1", "games/2", "more/3")
    for seed, name in enumerate(tables):
        write_table(hebbjax.simulate(frames=200, max_units=40, seed=seed), f"{name}.csv")
    if "data/recordings" in script:
        for seed, name in enumerate(DOWNLOADED, 100):
            stand_in = hebbjax.simulate(frames=400, max_units=20, seed=seed)
            save_recording(stand_in, f"data/recordings/{name}.npz")
    pl.DataFrame({"time": np.arange(200) / 5}).write_csv("labels.csv")
    if "hebbjax train" not in script and "runs/a" in script:
        shutil.copytree(request.getfixturevalue("forecaster_run"), "runs/a")
    Path("hebbjax").write_text(SMALL_COMMAND)
    Path("hebbjax").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    result = subprocess.run(["bash", "-exc", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_commands_parse(run_hebbjax, tmp_path):
    scripts = "\n".join(line for page in PAGES for line in command_lines(page))
    commands = [shlex.split(line, comments=True) for line in re.findall("hebbjax (.*)", scripts)]
    assert len(commands) > 20
    by_flags = {re.sub(r"(?<!--config)=\S*", "", " ".join(c)): c for c in commands}
    commands = list(by_flags.values())
    with futures.ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda c: run_hebbjax(*c, "--only_check_args", cwd=tmp_path), commands))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
