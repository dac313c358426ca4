"""Scores of win probabilities. A game's samples share its outcome, so intervals resample games."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from jaxtyping import Float

from hebbjax.win.games.timeline import Timeline

type Scores = dict[str, Any]
"""Plain JSON, which docs/win.md describes."""
type _BySample = Float[np.ndarray, " samples"]

_RESAMPLES = 2_000
_LEAST_GAMES = 5
_BINS = 10


class Estimate(TypedDict):
    value: float
    interval: list[float] | None


class Scorer:
    """Scores predictions, one array a game, of the given games. Every sample counts the same."""

    def __init__(self, games: Sequence[Timeline]) -> None:
        self._game = np.repeat(np.arange(len(games)), [len(game.loops) for game in games])
        self._won = np.array([game.winner == 1 for game in games], float)[self._game]
        self._minute = np.concatenate([game.seconds // 60 for game in games]).astype(int)

    def score(self, predictions: Sequence[_BySample]) -> Scores:
        p = np.concatenate(predictions)
        errors = {"log_loss": self._log_loss(p), "accuracy": self._correct(p)}

        def means(rows: np.ndarray) -> Scores:
            scores = {name: self._ratio(rows, values) for name, values in errors.items()}
            return {"games": len(np.unique(self._game[rows])), **scores}

        bins = self._calibration(p)
        minutes = np.unique(self._minute).tolist()
        return means(np.ones(len(p), bool)) | {
            "calibration_error": sum(b["share"] * abs(b["won"]["value"] - b["p"]) for b in bins),
            "calibration": bins,
            "by_minute": [{"minute": m, **means(self._minute == m)} for m in minutes],
        }

    def compare(self, ours: Sequence[_BySample], theirs: Sequence[_BySample]) -> Estimate:
        """Our log loss as a share of theirs, with a paired interval."""
        losses = (self._log_loss(np.concatenate(p)) for p in (ours, theirs))
        return self._ratio(np.ones(len(self._won), bool), *losses)

    def _log_loss(self, p: _BySample) -> _BySample:
        return -np.log(np.where(self._won, p, 1 - p).clip(1e-9))

    def _correct(self, p: _BySample) -> _BySample:
        """An even call is half right."""
        return (1 + np.sign(p - 0.5) * (2 * self._won - 1)) / 2

    def _calibration(self, p: _BySample) -> list[Scores]:
        """By the probability given to the favourite, since which player is first means nothing."""
        chance, right = np.maximum(p, 1 - p), self._correct(p)
        index = np.minimum((2 * chance - 1) * _BINS, _BINS - 1).astype(int)
        return [
            {"p": float(chance[r].mean()), "share": float(r.mean()), "won": self._ratio(r, right)}
            for r in index == np.unique(index)[:, None]
        ]

    def _ratio(self, rows: np.ndarray, top: _BySample, bottom: _BySample | None = None) -> Estimate:
        """The ratio of two sums over `rows`, or else the mean, with a 95% bootstrap interval."""
        _, game = np.unique(self._game[rows], return_inverse=True)
        totals = np.array([np.bincount(game, x if x is None else x[rows]) for x in (top, bottom)])
        games, interval = totals.shape[1], None
        if games >= _LEAST_GAMES:
            sums = totals[:, np.random.default_rng(0).integers(games, size=(_RESAMPLES, games))]
            ratios = sums[0].sum(axis=1) / sums[1].sum(axis=1)
            interval = np.quantile(ratios, [0.025, 0.975]).tolist()
        return {"value": float(totals[0].sum() / totals[1].sum()), "interval": interval}
