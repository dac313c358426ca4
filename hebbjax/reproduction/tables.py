"""The paper's three tables from a sweep's scores, with its own figures beside ours."""

from collections.abc import Container, Mapping

import numpy as np

from hebbjax.data.splits import Split
from hebbjax.reproduction.configs import KS, MAIN
from hebbjax.reproduction.costs import Costs
from hebbjax.reproduction.scores import BySeed, Results, SweepScores

type Row = dict[str, str | float | dict[str, float | None] | None]
"""A model's name, then numbers, None, or a mean and a standard deviation over seeds."""
type _Figures = tuple[float | None, ...]

NAMES = {
    "untrained": "Untrained",
    "self-supervised": "Self-supervised",
    **{f"wta-k{k}": f"{k}-WTA" for k in KS},
    **{f"hebbian-k{k}": f"{k}-WTA+Hebbian" for k in KS},
    "equation-2": "5-WTA+Hebbian, equation 2",
    "dot-product": "5-WTA+Hebbian, dot-product winners",
    "convlstm": "ConvLSTM",
    "by-pixels": "ConvLSTM, told the occupied pixels' number",
    "last-frame": "Last frame",
    "Total": "5-WTA+Hebbian",
    "default": "hebbjax's default",
    "histogram": "Histogram",
    "damped": "Damped constant velocity",
}
_READ_OUTS = {
    "by-pixels": ("convlstm", "prediction_by_pixels"),
    "last-frame": (MAIN, "last_frame"),
    "damped": ("default", "damped_velocity"),
    "histogram": ("default", "histogram_loss"),
}
_BEYOND = ("equation-2", "dot-product")

_PAPER_RECONSTRUCTION: dict[str, _Figures] = {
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
_PAPER_PREDICTION: dict[str, _Figures] = {
    "untrained": (2.736e-3, 2.764e-3, 3.114e-3),
    "self-supervised": (1.266e-3, 1.182e-3, 1.322e-3),
    "hebbian-k1": (1.193e-3, 1.174e-3, 1.222e-3),
    "hebbian-k3": (1.168e-3, 1.118e-3, 1.309e-3),
    "hebbian-k5": (1.159e-3, 1.107e-3, 1.156e-3),
    "hebbian-k7": (1.448e-3, 1.425e-3, 1.574e-3),
    "convlstm": (None, None, 3.25e-3),
}
_PAPER_COSTS: dict[str, tuple[float, ...]] = {
    "Encoder": (36.9e3, 132.5e3, 12.1e6),
    "LSTM": (66.4e3, 0.8e3, 131.1e3),
    "Decoder": (71.7e3, 173.6e3, 22.2e6),
    "Total": (175.0e3, 307.0e3, 34.4e6),
    "ConvLSTM": (208.7e3, 33.7e6, 27.3e9),
}


def make_tables(scores: SweepScores, costs: Costs) -> dict[str, list[Row]]:
    def losses(cell: str, metric: str) -> Row:
        return {f"{p}_loss": _over_seeds(scores.get(cell, p, metric)) for p in Split._fields}

    def reconstruction(name: str) -> Row:
        objective: Row = {"objective": _over_seeds(scores.objective(name))}
        read_out = _READ_OUTS.get(name, (name, "reconstruction_loss"))
        return _row(name, objective | losses(*read_out), _PAPER_RECONSTRUCTION)

    def prediction(name: str) -> Row:
        return _row(name, losses(*_READ_OUTS.get(name, (name, "prediction"))), _PAPER_PREDICTION)

    def trained(*names: str) -> list[str]:
        return [name for name in names if _READ_OUTS.get(name, (name,))[0] in scores]

    encoders = trained(*_PAPER_RECONSTRUCTION, *_BEYOND, "histogram", "default")
    more = ("wta-k5",) if not np.isnan(scores.prediction("wta-k5")).any() else ()
    predictors = trained(
        *_PAPER_PREDICTION, *more, "by-pixels", *_BEYOND, "last-frame", "damped", "default"
    )
    return {
        "reconstruction": list(map(reconstruction, encoders)),
        "prediction": list(map(prediction, predictors)),
        "costs": [_row(name, costs[name], _PAPER_COSTS) for name in _PAPER_COSTS],
    }


def paper_scores(cells: Container[str]) -> SweepScores:
    """The paper's Tables I and II for these cells, as one seed of a sweep."""

    def seed(cell: str) -> Results:
        objective, *losses = _PAPER_RECONSTRUCTION.get(cell, (None,) * 3)
        figures = zip(
            Split._fields, [*losses, None], _PAPER_PREDICTION.get(cell, (None,) * 3), strict=True
        )
        parts = {part: {"reconstruction_loss": x, "prediction": y} for part, x, y in figures}
        parts["validation"]["objective"] = objective
        return parts

    return SweepScores(
        {c: [seed(c)] for c in _PAPER_RECONSTRUCTION | _PAPER_PREDICTION if c in cells}
    )


def paper_costs() -> Costs:
    names = "parameters", "activations", "flops"
    return {part: dict(zip(names, row, strict=True)) for part, row in _PAPER_COSTS.items()}


def _row(name: str, ours: dict, paper: Mapping[str, _Figures]) -> Row:
    """The paper's figures are for the first three of our columns."""
    figures = zip(ours, paper.get(name, (None,) * 3), strict=False)
    return {"model": NAMES.get(name, name), **ours, **{f"paper_{c}": x for c, x in figures}}


def _over_seeds(values: BySeed) -> dict[str, float | None]:
    if np.isnan(values).any():
        return {"mean": None, "sd": None}
    std = float(values.std(ddof=1)) if len(values) > 1 else None
    return {"mean": float(values.mean()), "sd": std}
