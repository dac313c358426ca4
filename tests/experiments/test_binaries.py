import json
import subprocess
import sys

import pytest

from hebbjax.data import save_recording
from tests.conftest import REPOSITORY, TINY_SETTINGS


@pytest.mark.thorough
def test_train_evaluate_and_predict_in_new_processes(run_hebbjax, skirmish, tmp_path):
    save_recording(skirmish, tmp_path / "game.npz")
    settings = [f"--config.{name}={value}" for name, value in TINY_SETTINGS.items()]
    common = "--workdir=my run", "--data=game.npz"
    run_hebbjax("train", *common, *settings, "--config=paper", cwd=tmp_path)
    result = json.loads(run_hebbjax("evaluate", common[0], "--json", cwd=tmp_path).stdout)
    assert result["true_counts"]
    assert len(result["forecast"]["model"]["loss_by_step"]) == 4
    run_hebbjax("predict", *common, "--out=next.csv", "--steps=2", cwd=tmp_path)
    assert len((tmp_path / "next.csv").read_text().splitlines()) == 1 + 2 * skirmish.counts[-1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--data=absent.csv"], "absent.csv: no such file"),
        (["--data=nan.csv"], "nan.csv"),
        (["--config.sead=1"], "did you mean --config.seed?"),
        (["--config.k=1"], "did you mean --config.encoder.k?"),
        (["--config=papr"], "no config 'papr'"),
    ],
)
def test_a_mistake_gets_one_line(run_hebbjax, tmp_path, flags, message):
    (tmp_path / "nan.csv").write_text("frame,x,y\n0,1,2\n1,NaN,2\n")
    (line,) = run_hebbjax(
        "train", "--workdir=run", *flags, status=1, cwd=tmp_path
    ).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("train", "encoder.k=5"),
        ("evaluate", "--json"),
        ("predict", "--out"),
        ("benchmark", "--k"),
        ("reproduce", "seeds=3"),
    ],
)
def test_scripts_run_from_a_checkout_and_list_their_flags(name, flag):
    command = [sys.executable, REPOSITORY / "experiments" / f"{name}.py", "--help"]
    assert flag in subprocess.run(command, capture_output=True, text=True, check=True).stdout
