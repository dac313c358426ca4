"""Removing `win/` or `reproduction/` breaks only its own commands, names, workloads and tests."""

import re
import subprocess
import sys

from tests.conftest import REPOSITORY

WITHOUT_THEM = """
import sys
sys.modules["hebbjax.win"] = sys.modules["hebbjax.reproduction"] = None
import hebbjax.benchmark.comparison, hebbjax.benchmark.gpu_counts, hebbjax.experiments.evaluate
assert hebbjax.benchmark.workloads.cases(["step"], {})
hebbjax.load("tests/released/1/paper")
"""
EAGER_IMPORT = re.compile(
    r"^(from|import) (hebbjax|tests)(\.| import (\w+, )*)(win|reproduction)\b", re.M
)
THEIR_OWN = {"win", "reproduction", "win_train.py", "win_predict.py", "reproduce.py"}


def test_nothing_else_imports_them_eagerly():
    for folder in ("hebbjax", "experiments", "data_tools", "tests"):
        for path in (REPOSITORY / folder).rglob("*.py"):
            if not THEIR_OWN & set(path.relative_to(REPOSITORY).parts):
                assert not EAGER_IMPORT.search(path.read_text(encoding="utf-8")), path


def test_the_benchmark_and_forecasts_load_without_them():
    subprocess.run([sys.executable, "-c", WITHOUT_THEM], check=True, cwd=REPOSITORY)
