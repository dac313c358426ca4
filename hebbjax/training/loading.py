"""From a finished work directory to its model."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from hebbjax.data.space import Space
from hebbjax.errors import InputError
from hebbjax.models.win_model import WinModel
from hebbjax.training.win_configs import WIN_MODELS
from hebbjax.training.workdir import load_params, read_run
lazy from hebbjax.models.forecaster import Forecaster
lazy from hebbjax.models.frame_model import FrameModel
lazy from hebbjax.models.model import Model
lazy from hebbjax.models.paper_model import PaperModel

PRETRAINED = Path(__file__).parent.parent / "pretrained" / "win"


def load(workdir: str | Path) -> Any:
    """The model that `train` or `win-train` left in `workdir`, on the default device."""
    workdir = Path(workdir).expanduser()
    return (load_win_model if predicts_wins(workdir) else load_forecast_model)(workdir)


def load_forecast_model(workdir: Path) -> Model:
    if predicts_wins(workdir):
        raise InputError(f"{workdir} holds a win predictor; use it with win-predict")
    run = read_run(workdir)
    model = model_class(run["config"]["model"])
    return model(ConfigDict(run["config"]).lock(), Space(**run["space"]), load_params(workdir))


def model_class(name: str) -> type[Model]:
    # A table would import every model, and with them libraries that this one does not need.
    match name:
        case "forecaster":
            return Forecaster
        case "paper":
            return PaperModel
        case "convlstm":
            return FrameModel
    raise InputError(f"there is no model {name!r}")


def load_win_model(workdir: str | Path | None = None) -> WinModel:
    """The win predictor in `workdir`, or the one that comes with hebbjax."""
    workdir = Path(workdir or PRETRAINED).expanduser()
    if not predicts_wins(workdir):
        raise InputError(f"{workdir} holds no win predictor; make one with win-train")
    return WinModel(ConfigDict(read_run(workdir)["config"]).lock(), load_params(workdir))


def predicts_wins(workdir: Path) -> bool:
    return read_run(workdir)["config"]["model"] in WIN_MODELS
