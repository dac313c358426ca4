"""The paper's three tables from a sweep's scores, with its own figures beside ours."""

from typing import Any

import numpy as np

from hebbjax.data.splits import Split
from hebbjax.reproduction.configs import KS, MAIN
from hebbjax.reproduction.sweep_scores import BySeed, SweepScores

type Row = dict[str, Any]
"""A model's name, then numbers, None, or a mean and a standard deviation over seeds."""

NAMES = {
    "untrained": "Untrained",
    "self-supervised": "Self-supervised",
    **{f"wta-k{k}": f"{k}-WTA" for k in KS},
    **{f"hebbian-k{k}": f"{k}-WTA+Hebbian" for k in KS},
    "equation-2": "5-WTA+Hebbian, equation 2",
    "dot-product": "5-WTA+Hebbian, dot-product winners",
    "convlstm": "ConvLSTM",
    "forecaster": "hebbjax forecaster",
}
_BEYOND = ("equation-2", "dot-product")

_PAPER_RECONSTRUCTION: dict[str, tuple[float | None, ...]] = {
    "untrained": (None, 1.073e-3, 1.049e-3),
    "self-supervised": (None, 5.738e-4, 6.261e-4),
    "wta-k1": (1.122, 1.213e-3, 1.351e-3),
    "hebbian-k1": (0.513, 6.418e-4, 7.677e-4),
    "wta-k3": (2.391, 8.207e-4, 9.009e-4),
    "hebbian-k3": (1.126, 5.846e-4, 7.110e-4),
    "wta-k5": (3.271, 7.626e-4, 8.633e-4),
    "hebbian-k5": (1.890, 5.517e-4, 6.855e-4),
    "wta-k7": (8.938, 6.873e-4, 7.641e-4),
    "hebbian-k7": (2.517, 6.213e-4, 7.314e-4),
}
_PAPER_PREDICTION: dict[str, tuple[float | None, ...]] = {
    "untrained": (2.736e-3, 2.764e-3, 3.114e-3),
    "self-supervised": (1.266e-3, 1.182e-3, 1.322e-3),
    "hebbian-k1": (1.193e-3, 1.174e-3, 1.222e-3),
    "hebbian-k3": (1.168e-3, 1.118e-3, 1.309e-3),
    "hebbian-k5": (1.159e-3, 1.107e-3, 1.156e-3),
    "hebbian-k7": (1.448e-3, 1.425e-3, 1.574e-3),
    "convlstm": (None, None, 3.25e-3),
}
_PAPER_COSTS: dict[str, tuple[float | None, ...]] = {
    "Encoder": (36.9e3, 132.5e3, 12.1e6),
    "LSTM": (66.4e3, 0.8e3, 131.1e3),
    "Decoder": (71.7e3, 173.6e3, 22.2e6),
    "Total": (175.0e3, 307.0e3, 34.4e6),
    "ConvLSTM": (208.7e3, 33.7e6, 27.3e9),
}
_LOSSES = [f"{part}_loss" for part in Split._fields]


def reconstruction_table(scores: SweepScores) -> list[Row]:
    return [
        {
            "model": NAMES[cell],
            "objective": _over_seeds(scores.objective(cell)),
            **_losses(scores, cell, "reconstruction_loss"),
            **_paper(["objective", *_LOSSES[:2]], _PAPER_RECONSTRUCTION.get(cell)),
        }
        for cell in (*_PAPER_RECONSTRUCTION, *_BEYOND)
    ]


def prediction_table(scores: SweepScores) -> list[Row]:
    def row(name: str, cell: str, metric: str, paper: Any = None) -> Row:
        return {"model": name, **_losses(scores, cell, metric), **_paper(_LOSSES, paper)}

    return [
        *(row(NAMES[cell], cell, "prediction", paper) for cell, paper in _PAPER_PREDICTION.items()),
        row("ConvLSTM, told the occupied pixels' number", "convlstm", "prediction_by_pixels"),
        *(row(NAMES[cell], cell, "prediction") for cell in _BEYOND),
        row("Last frame", MAIN, "last_frame"),
        row(NAMES["forecaster"], "forecaster", "prediction"),
    ]


def cost_table(costs: dict[str, dict[str, float]]) -> list[Row]:
    return [
        {
            "model": NAMES[MAIN] if name == "Total" else name,
            **costs[name],
            **_paper(["parameters", "activations", "flops"], paper),
        }
        for name, paper in _PAPER_COSTS.items()
    ]


def _losses(scores: SweepScores, cell: str, metric: str) -> Row:
    return {f"{part}_loss": _over_seeds(scores.get(cell, part, metric)) for part in Split._fields}


def _paper(columns: list[str], values: tuple[float | None, ...] | None) -> Row:
    return {f"paper_{name}": values and values[index] for index, name in enumerate(columns)}


def _over_seeds(values: BySeed) -> dict[str, float | None]:
    if np.isnan(values).any():
        return {"mean": None, "sd": None}
    return {
        "mean": float(values.mean()),
        "sd": float(values.std(ddof=1)) if values[1:].size else None,
    }
