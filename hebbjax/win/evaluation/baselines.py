"""Logistic regression and boosted trees on both players' statistics.

Each is fitted to games from both sides' points of view, and its regularisation is chosen by
cross-validation within the training games.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import expit
from sklearn import ensemble, linear_model, metrics, model_selection, pipeline, preprocessing

from hebbjax.win.features import RACES
from hebbjax.win.games.timeline import STATS, Timeline

type Predictor = Callable[[Timeline], Float[np.ndarray, " samples"]]

_OFFSETS = [5 if "workers" in name else 10 if "food" in name else 200 for name in STATS]
_LAGS = (4, 12)
_PENALTIES = (0.005, 0.015, 0.05, 0.15)
_MOST_TREES = 300
_INNER_FOLDS = 3
# Neighbouring samples are nearly the same, so fitting to every third loses nothing.
_STRIDE = 3


def fit_baselines(games: Sequence[Timeline]) -> dict[str, Predictor]:
    pairs = np.concatenate([[game.opponents] * 2 * len(game.loops[::_STRIDE]) for game in games])
    won = np.concatenate(
        [
            [game.winner == side + 1] * len(game.loops[::_STRIDE])
            for game in games
            for side in (0, 1)
        ]
    )
    folds = list(model_selection.GroupKFold(_INNER_FOLDS).split(won, groups=pairs))

    def fit(search: Callable[..., Any], inputs: Callable[[Timeline, int], np.ndarray]) -> Predictor:
        x = np.concatenate([inputs(game, side)[::_STRIDE] for game in games for side in (0, 1)])
        logits = search(x, won, folds).decision_function
        return lambda game: expit((logits(inputs(game, 0)) - logits(inputs(game, 1))) / 2)

    return {
        "logistic regression": fit(_logistic_regression, _ratios),
        "boosted trees": fit(_boosted_trees, _everything),
    }


def _ratios(game: Timeline, side: int) -> Float[np.ndarray, "samples inputs"]:
    """Log ratios of every statistic, their trends, and race terms, some changing with time."""
    logs = np.log(game.stats + _OFFSETS)
    ratios, samples = logs[:, side] - logs[:, 1 - side], np.arange(len(logs))
    trends = [ratios - ratios[np.maximum(samples - lag, 0)] for lag in _LAGS]
    minutes = np.minimum(game.seconds / 60, 15)[:, None]
    races = _race(game, side) - _race(game, 1 - side)
    return np.hstack([ratios, ratios * minutes, *trends, races, races * minutes])


def _everything(game: Timeline, side: int) -> Float[np.ndarray, "samples inputs"]:
    sides = [part for s in (side, 1 - side) for part in (game.stats[:, s], _race(game, s))]
    return np.hstack([_ratios(game, side), *sides, game.seconds[:, None]])


def _race(game: Timeline, side: int) -> Float[np.ndarray, "samples races"]:
    return np.tile([float(game.races[side] == race) for race in RACES], (len(game.loops), 1))


def _logistic_regression(x: np.ndarray, won: np.ndarray, folds: Any) -> Any:
    model = pipeline.make_pipeline(
        preprocessing.StandardScaler(), linear_model.LogisticRegression(solver="newton-cholesky")
    )
    grid = {"logisticregression__alpha": [penalty * len(x) for penalty in _PENALTIES]}
    return model_selection.GridSearchCV(model, grid, scoring="neg_log_loss", cv=folds).fit(x, won)


def _boosted_trees(x: np.ndarray, won: np.ndarray, folds: Any) -> Any:
    model = ensemble.HistGradientBoostingClassifier(
        learning_rate=0.04,
        max_iter=_MOST_TREES,
        max_depth=3,
        min_samples_leaf=max(5, len(x) // 80),
        max_features=0.2,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    losses = [
        [
            metrics.log_loss(won[held], probabilities)
            for probabilities in model.fit(x[kept], won[kept]).staged_predict_proba(x[held])
        ]
        for kept, held in folds
    ]
    return model.set_params(max_iter=1 + int(np.mean(losses, axis=0).argmin())).fit(x, won)
