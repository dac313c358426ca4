"""From a finished work directory to its model."""

import pkgutil
from pathlib import Path

from ml_collections import ConfigDict

from hebbjax.data.space import Space
from hebbjax.errors import InputError
from hebbjax.models.model import Model, Params
from hebbjax.training.catalogue import model_entry
from hebbjax.training.workdir import load_params, predicts_wins, read_config, read_run

PRETRAINED = Path(__file__).parent / "pretrained"


def locate(workdir: str | Path | None) -> Path:
    """The work directory, or that of the forecaster that comes with hebbjax."""
    return PRETRAINED if workdir is None else Path(workdir).expanduser()


def load_forecast_model(workdir: Path) -> Model:
    if predicts_wins(workdir):
        raise InputError(f"{workdir} holds a win predictor; use it with win-predict")
    space = Space(**read_run(workdir)["space"])
    return build_model(read_config(workdir), space, load_params(workdir))


def build_model(config: ConfigDict, space: Space, params: Params) -> Model:
    """Only code that the table names is imported, never any that a file does."""
    return pkgutil.resolve_name(model_entry(config.model).model)(config, space, params)
