"""The manual's Python examples run, its commands parse, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
import shutil
from concurrent import futures

import numpy as np
import polars as pl
import pytest

import hebbjax
from hebbjax.training import catalogue, configs
from tests.conftest import REPOSITORY, TINY_SETTINGS

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
WITH_EXAMPLES = sorted(
    p for p in REPOSITORY.glob("hebbjax/**/*.py") if ">>>" in p.read_text("utf-8")
)


def blocks(page, language):
    return re.findall(
        f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, request, skirmish, tmp_path, monkeypatch):
    code = "\n".join(blocks(page, "python"))
    monkeypatch.chdir(tmp_path)
    if "MODELS" in code:  # So that the entry is taken out again.
        monkeypatch.setitem(catalogue.MODELS, "drift", None)
    if "SC2Replay" in code:
        game = request.getfixturevalue("real_data") / "replays/assorted/c0d1a58ab45184c2.SC2Replay"
        (tmp_path / "replays/tournament/cheeseadelphia").mkdir(parents=True)
        for folder in (".", "replays/tournament/cheeseadelphia"):
            shutil.copy(game, tmp_path / folder / "game.SC2Replay")
    if "hebbjax.train(" in code:
        monkeypatch.setitem(configs._CHANGES, "paper", configs._PAPER | TINY_SETTINGS)
        for name, part in {"a": slice(100), "b": slice(100, None)}.items():
            half = skirmish.select(part)
            x, y = half.points.T
            frame = np.repeat(half.ticks, half.counts)
            pl.DataFrame({"frame": frame, "x": x, "y": y}).write_csv(f"{name}.csv")
    elif "runs/a" in code:
        shutil.copytree(request.getfixturevalue("paper_run"), "runs/a")
    names = {}
    exec(compile(code, page.name, "exec"), names)
    assert len(names) > 2


@pages_with("pycon")
def test_worked_examples_print_what_they_show(page):
    text = "\n".join(blocks(page, "pycon"))
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "", "", 0))
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstring_examples_print_what_they_show(path):
    name = ".".join(path.relative_to(REPOSITORY).with_suffix("").parts)
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted
    assert not result.failed


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: \S+\.(\w+)$", (REPOSITORY / "docs/api.md").read_text("utf-8"), re.M)
    assert set(hebbjax.__all__) - set(listed) == {"InputError", "rules"}


def test_commands_parse(run_hebbjax, tmp_path):
    scripts = "\n".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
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
