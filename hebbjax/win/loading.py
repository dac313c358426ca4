"""From a finished work directory to its win predictor."""

from pathlib import Path

from hebbjax.errors import InputError
from hebbjax.training.workdir import load_params, predicts_wins, read_config
from hebbjax.win.model import WinModel

PRETRAINED = Path(__file__).parent / "pretrained"


def load_win_model(workdir: str | Path | None = None) -> WinModel:
    """The win predictor in `workdir`, or the one that comes with hebbjax."""
    workdir = Path(workdir or PRETRAINED).expanduser()
    if not predicts_wins(workdir):
        raise InputError(f"{workdir} holds no win predictor; make one with win-train")
    return WinModel(read_config(workdir), load_params(workdir))
