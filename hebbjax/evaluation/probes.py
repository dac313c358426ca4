"""How well a linear model reads a label from codes."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from sklearn import linear_model, metrics, model_selection
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hebbjax.errors import InputError

_PENALTIES = np.logspace(-1, 5, 7)
_FOLDS, _LEAST_SETS = 5, 10
_MOST_NUMBERED_CLASSES, _LEAST_KNOWN = 20, 0.8


class Probe(NamedTuple):
    """One label's values, for the sets that have one, and the folds by which they are scored."""

    name: str
    sets: Int[np.ndarray, " labelled"]
    values: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]
    split: str

    @classmethod
    def of(
        cls,
        name: str,
        labels: np.ma.MaskedArray,
        recordings: Int[np.ndarray, " sets"],
        is_time_series: Callable[[int], bool],
    ) -> Probe:
        """Frames near in time are nearly copies, so only unrelated sets are shuffled."""
        sets, values = np.flatnonzero(~np.ma.getmaskarray(labels)), labels.compressed()
        if len(sets) < _LEAST_SETS or len(np.unique(values)) < 2:
            raise InputError(f"a probe needs {_LEAST_SETS} values of {name}, not all the same")
        if (groups := len(np.unique(recordings[sets]))) > 1:
            split, splitter = "by recording", model_selection.GroupKFold(min(_FOLDS, groups))
            return cls(name, sets, values, [*splitter.split(sets, None, recordings[sets])], split)
        is_timed = is_time_series(int(recordings[sets[0]]))
        splitter = model_selection.KFold(
            _FOLDS, shuffle=not is_timed, random_state=None if is_timed else 0
        )
        split = "by stretch of time" if is_timed else "at random"
        return cls(name, sets, values, [*splitter.split(sets)], split)

    @property
    def metric(self) -> str:
        kind, distinct = self.values.dtype.kind, len(np.unique(self.values))
        is_amount = kind in "iuf" and (distinct > _MOST_NUMBERED_CLASSES or np.any(self.values % 1))
        return "r2" if is_amount else "accuracy"

    def score(self, codes: Float[np.ndarray, "sets size"]) -> float:
        """Over all sets at once, each predicted by a model that was fitted without its fold."""
        x, y = codes[self.sets].astype(float), self.values
        if self.metric == "r2":
            # In unbroken stretches: leaving out one of many near copies would pick no penalty.
            ridge = linear_model.RidgeCV(_PENALTIES, scoring="neg_mean_squared_error", cv=3)
            return metrics.r2_score(
                y, model_selection.cross_val_predict(ridge, x, y, cv=self.folds)
            )
        is_known = np.concatenate([np.isin(y[test], y[train]) for train, test in self.folds])
        if is_known.mean() < _LEAST_KNOWN or any(len(set(y[train])) < 2 for train, _ in self.folds):
            raise InputError(
                f"split {self.split}, the classes of {self.name} are missing from the folds that a "
                "probe learns from; if the sets are unrelated, shuffle them into one table"
            )
        model = make_pipeline(
            StandardScaler(), linear_model.LogisticRegression(alpha=10, max_iter=200)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return float(
                np.mean(model_selection.cross_val_predict(model, x, y, cv=self.folds) == y)
            )
