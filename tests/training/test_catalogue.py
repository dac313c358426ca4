import pkgutil

import numpy as np
import pytest

import hebbjax
from hebbjax import InputError, Recording
from hebbjax.models.model import Model
from hebbjax.training import catalogue
from tests.conftest import REPOSITORY
from tests.test_docs import blocks


@pytest.mark.parametrize("entry", catalogue.MODELS.values(), ids=catalogue.MODELS)
def test_every_entry_names_real_code(entry):
    assert issubclass(pkgutil.resolve_name(entry.model), Model)
    assert all(callable(pkgutil.resolve_name(stage.builder)) for stage in entry.stages)


def test_an_unknown_model_is_refused(skirmish, tmp_path):
    (config := hebbjax.get_config()).model = "convLSTM"
    with pytest.raises(InputError, match=r"config\.model must be one of"):
        hebbjax.train(skirmish, tmp_path, config)


def test_the_manuals_model_takes_one_file_and_one_entry(tmp_path, monkeypatch):
    *_, file, entry = blocks(REPOSITORY / "docs" / "extending.md", "python")
    (tmp_path / "drift.py").write_text(file)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(catalogue.MODELS, "drift", None)
    exec(entry, {})
    (config := hebbjax.get_config()).model = "drift"
    frames = 50 * np.eye(3, 2) + np.arange(300)[:, None, None] * [0.5, -0.25]
    model = hebbjax.train(Recording.from_frames(frames), tmp_path / "run", config)
    np.testing.assert_allclose(model.predict(frames[:9], 2), frames[9:11], atol=0.1)
    assert hebbjax.evaluate(tmp_path / "run")["comparisons"][0]["wins"]
