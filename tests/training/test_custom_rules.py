import sys

import jax
import numpy as np
import pytest

import hebbjax
from hebbjax import InputError
from hebbjax.data.stored import open_recordings
from hebbjax.training.runs import Run
from hebbjax.training.workdir import checkpoints, read_run

DECAY = 1.0


def decay(response):
    return -DECAY * response.weights


@pytest.fixture
def encoder_only(tiny_config):
    config = tiny_config()
    config.decoder.steps = config.lstm.steps = 0
    return config


def test_a_rule_is_trained_as_written_to_its_last_step(
    skirmish, encoder_only, tmp_path, monkeypatch
):
    first = hebbjax.train(skirmish, tmp_path / "a", encoder_only, rule=decay)
    hebbjax.train(skirmish, tmp_path / "a", encoder_only, rule=decay)
    assert first.config.encoder.rule.endswith("test_custom_rules.decay")
    monkeypatch.setitem(globals(), "DECAY", 2.0)
    with pytest.raises(InputError, match="its learning rule differs"):
        hebbjax.train(skirmish, tmp_path / "a", encoder_only, rule=decay)
    second = hebbjax.train(skirmish, tmp_path / "b", encoder_only, rule=decay)
    ratio = second.weights[0] / first.weights[0]
    np.testing.assert_allclose(ratio, (0.98 / 0.99) ** encoder_only.encoder.steps, rtol=1e-3)


def test_a_config_names_a_rule_in_a_module_which_loading_never_imports(
    skirmish, encoder_only, tmp_path, monkeypatch
):
    (tmp_path / "my_module.py").write_text("import hebbjax\nmy_rule = hebbjax.rules.RULES['bcm']")
    monkeypatch.syspath_prepend(tmp_path)
    encoder_only.encoder.rule = "my_module.my_rule"
    hebbjax.train(skirmish, tmp_path / "run", encoder_only)
    del sys.modules["my_module"]
    assert hebbjax.load(tmp_path / "run").encode(skirmish.frames(0, 2)).any()
    assert read_run(tmp_path / "run")["config"]["encoder"]["rule"] == "my_module.my_rule"
    assert "my_module" not in sys.modules


@pytest.mark.parametrize("name", ["hebb", "no_module.rule", "math.nothing", "math.pi"])
def test_a_rule_that_cannot_be_found_is_named(name, skirmish, encoder_only, tmp_path):
    encoder_only.encoder.rule = name
    with pytest.raises(InputError, match=f"config.encoder.rule={name} cannot be used"):
        hebbjax.train(skirmish, tmp_path, encoder_only)


def test_a_named_rules_function_is_that_rule(skirmish, encoder_only):
    run = Run.plan(open_recordings(skirmish), encoder_only, hebbjax.rules.instar_rule)
    assert (run.config.encoder.rule, run.rule.drifts) == ("instar", True)


def test_a_version_2_checkpoint_of_the_settling_rule_resumes(tmp_path):
    means = [np.full(3, 0.25, np.float32), np.full(4, 0.5, np.float32)]
    old = {"optimizer_state": {"steps": np.int32(7), "mean_activity": means}}
    checkpoints.save_step(tmp_path, 7, old)
    like = {
        "optimizer_state": hebbjax.kernels.init_state(
            [np.zeros((3, 2)), np.zeros((4, 3))], "settling"
        )
    }
    states = checkpoints.restore_latest(tmp_path, like)["optimizer_state"]
    assert [state.steps for state in states] == [7, 7]
    jax.tree.map(np.testing.assert_array_equal, [state.mean_activity for state in states], means)
