"""From a finished work directory to its model."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from hebbjax.data.space import Space
from hebbjax.errors import InputError
from hebbjax.models.win_model import WinModel
from hebbjax.training.win_configs import WIN_MODELS
from hebbjax.training.workdir import load_params, read_run

if TYPE_CHECKING:
    from hebbjax.models.model import Model

PRETRAINED = Path(__file__).parent.parent / "pretrained" / "win"

# Imported on use, so that a command loads only the libraries that its model needs.
_MODELS = {
    "forecaster": "forecaster:Forecaster",
    "paper": "paper_model:PaperModel",
    "convlstm": "frame_model:FrameModel",
}


def load(workdir: str | Path) -> Any:
    """The model that `train` or `win-train` left in `workdir`, on the default device."""
    workdir = Path(workdir).expanduser()
    return (load_win_model if predicts_wins(workdir) else load_forecast_model)(workdir)


def load_forecast_model(workdir: Path) -> "Model":
    if predicts_wins(workdir):
        raise InputError(f"{workdir} holds a win predictor; use it with win-predict")
    run = read_run(workdir)
    model = model_class(run["config"]["model"])
    return model(ConfigDict(run["config"]).lock(), Space(**run["space"]), load_params(workdir))


def model_class(name: str) -> type["Model"]:
    return pkgutil.resolve_name(f"hebbjax.models.{_MODELS[name]}")


def load_win_model(workdir: str | Path | None = None) -> WinModel:
    """The win predictor in `workdir`, or the one that comes with hebbjax."""
    workdir = Path(workdir or PRETRAINED).expanduser()
    if not predicts_wins(workdir):
        raise InputError(f"{workdir} holds no win predictor; make one with win-train")
    return WinModel(ConfigDict(read_run(workdir)["config"]).lock(), load_params(workdir))


def predicts_wins(workdir: Path) -> bool:
    return read_run(workdir)["config"]["model"] in WIN_MODELS
