"""Scores of win probabilities. A game's samples share its outcome, so intervals resample games."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from hebbjax.win.games.timeline import Timeline

_RESAMPLES = 2_000
_LEAST_GAMES = 5
_BINS = 10


class Scorer:
    """Scores predictions, one array a game, of the given games. Every sample counts the same."""

    def __init__(self, games: Sequence[Timeline]) -> None:
        self._game = np.repeat(np.arange(len(games)), [len(game.loops) for game in games])
        self._won = np.array([game.winner == 1 for game in games], float)[self._game]
        self._minute = np.concatenate([game.seconds // 60 for game in games]).astype(int)

    def score(self, predictions: Sequence[np.ndarray]) -> dict[str, Any]:
        p = np.concatenate(predictions)
        errors = {"log_loss": self._log_loss(p), "accuracy": self._right(p)}

        def means(rows: np.ndarray) -> dict[str, Any]:
            ones = np.ones(len(p))
            scores = {name: self._ratio(values, ones, rows) for name, values in errors.items()}
            return {"games": len(np.unique(self._game[rows])), **scores}

        bins = self._calibration(p)
        return {
            **means(np.ones(len(p), bool)),
            "calibration_error": sum(b["share"] * abs(b["won"]["value"] - b["p"]) for b in bins),
            "calibration": bins,
            "by_minute": [
                {"minute": int(minute), **means(self._minute == minute)}
                for minute in np.unique(self._minute)
            ],
        }

    def compare(self, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> dict[str, Any]:
        """Our log loss as a share of theirs, with a paired interval."""
        losses = [self._log_loss(np.concatenate(p)) for p in (ours, theirs)]
        return self._ratio(losses[0], losses[1], np.ones(len(self._won), bool))

    def _log_loss(self, p: Float[np.ndarray, " samples"]) -> Float[np.ndarray, " samples"]:
        return -np.log(np.where(self._won, p, 1 - p).clip(1e-9))

    def _right(self, p: Float[np.ndarray, " samples"]) -> Float[np.ndarray, " samples"]:
        """An even call is half right."""
        return (1 + np.sign(p - 0.5) * (2 * self._won - 1)) / 2

    def _calibration(self, p: Float[np.ndarray, " samples"]) -> list[dict[str, Any]]:
        """By the probability given to the favourite, since which player is first means nothing."""
        sure, right = np.maximum(p, 1 - p), self._right(p)
        index = np.minimum((2 * sure - 1) * _BINS, _BINS - 1).astype(int)
        return [
            {
                "p": float(sure[rows].mean()),
                "share": float(rows.mean()),
                "won": self._ratio(right, np.ones(len(p)), rows),
            }
            for rows in (index == number for number in np.unique(index))
        ]

    def _ratio(self, top: np.ndarray, bottom: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
        """The ratio of two sums over `rows`, and its 95% bootstrap interval over games."""
        _, game = np.unique(self._game[rows], return_inverse=True)
        totals = np.array([np.bincount(game, values[rows]) for values in (top, bottom)])
        games, interval = totals.shape[1], None
        if games >= _LEAST_GAMES:
            sums = totals[:, np.random.default_rng(0).integers(games, size=(_RESAMPLES, games))]
            ratios = sums[0].sum(axis=1) / sums[1].sum(axis=1)
            interval = np.quantile(ratios, [0.025, 0.975]).tolist()
        return {"value": float(totals[0].sum() / totals[1].sum()), "interval": interval}
