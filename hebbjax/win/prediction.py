"""Win probabilities for replay files, and the moments at which they swung."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from concurrent import futures
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hebbjax.data.sc2.replay import read_duel
from hebbjax.win.games import roles
from hebbjax.win.games.reading import Replays, find_replays, read_each
from hebbjax.win.games.timeline import OPENING_LOOPS, Timeline, make_timeline
lazy from hebbjax.win.model import load_win_model

_SWINGS = 4
_SWING_SECONDS = 43
_LEAST_SWING = 0.05
_NAMED_LOSSES, _NAMED_REASONS = 3, 5
_TIMES = "\N{MULTIPLICATION SIGN}"
_VALUES = (
    roles.ARMY_VALUES | dict.fromkeys(roles.STRUCTURES, 150) | {"town hall": 400, "worker": 50}
)


class Swing(NamedTuple):
    """How player 1's probability moved between two samples.

    Attributes:
        first: The earlier sample, as an index into the prediction's `seconds`.
        last: The later one.
        change: The probability at the last, less that at the first.
        causes: What happened, with a line for each player.
        reasons: The model's own, largest first: `change` shared out as the logit's change is.

    Examples:
        >>> swing = hebbjax.win_predict("game.SC2Replay")[0].swings()[0]
        >>> bool(np.isclose(sum(swing.reasons.values()), swing.change))
        True
    """

    first: int
    last: int
    change: float
    causes: tuple[str, ...]
    reasons: dict[str, float]


@dataclasses.dataclass(frozen=True, eq=False)
class WinPrediction:
    """The probability that player 1 wins, at each of the replay's statistics samples.

    Attributes:
        replay: The file.
        p_player1: The probability at each of `seconds`.
        evidence: Each topic's part of the logit, if the model is linear.

    Examples:
        >>> (game,) = hebbjax.win_predict("game.SC2Replay")
        >>> all(abs(swing.change) >= 0.05 for swing in game.swings())
        True
    """

    replay: Path
    timeline: Timeline
    p_player1: Float[np.ndarray, " samples"]
    evidence: Mapping[str, Float[np.ndarray, " samples"]] = dataclasses.field(default_factory=dict)
    names: tuple[str, ...] = ("", "")
    map_name: str = ""

    @property
    def players(self) -> list[str]:
        named = enumerate(zip(self.names, self.timeline.races, strict=True), 1)
        return [f"{name or f'Player {number}'} ({race})" for number, (name, race) in named]

    @property
    def title(self) -> str:
        """Who played, where, and who won."""
        where, winner = self.map_name and f" on {self.map_name}", self.timeline.winner
        result = f"{self.names[winner - 1] or f'Player {winner}'} won" if winner else "no winner"
        return f"{' against '.join(self.players)}{where}: {result} after {clock(self.seconds[-1])}"

    def describe(self, swing: Swing) -> tuple[str, str]:
        """Who gained and when, and the model's main reasons, in points for that player."""
        span, sign = (clock(self.seconds[x]) for x in swing[:2]), np.sign(swing.change)
        gain = f"{self.players[int(sign < 0)]} gains {100 * abs(swing.change):.0f} points"
        reasons = list(swing.reasons.items())
        if rest := reasons[_NAMED_REASONS:]:
            reasons[_NAMED_REASONS:] = [("all else", sum(part for _, part in rest))]
        parts = ", ".join(f"{topic} {100 * sign * part:+z.0f}" for topic, part in reasons)
        return f"{' to '.join(span)}: {gain}", parts

    @property
    def seconds(self) -> Float[np.ndarray, " samples"]:
        """The time of each sample."""
        return self.timeline.seconds.round(3)

    def swings(self) -> list[Swing]:
        """Finds the four biggest moves within 43 s that do not overlap.

        Returns:
            Those of at least 0.05, in order of time.
        """
        p, seconds = self.p_player1, self.seconds
        ends = np.searchsorted(seconds, seconds + _SWING_SECONDS, side="right")
        spans = [(first, last) for first, end in enumerate(ends) for last in range(first + 1, end)]
        # Of equal moves, the shortest says best when it happened.
        spans.sort(key=lambda span: (-abs(p[span[1]] - p[span[0]]), span[1] - span[0]))
        swings: list[Swing] = []
        for first, last in spans:
            change = float(p[last] - p[first])
            if abs(change) < _LEAST_SWING or len(swings) == _SWINGS:
                break
            if all(last <= other.first or other.last <= first for other in swings):
                causes = _causes(self.timeline, first, last)
                swings.append(Swing(first, last, change, causes, self._reasons(first, last)))
        return sorted(swings, key=lambda swing: swing.first)

    def _reasons(self, first: int, last: int) -> dict[str, float]:
        moves = {topic: logits[last] - logits[first] for topic, logits in self.evidence.items()}
        rate = (self.p_player1[last] - self.p_player1[first]) / (sum(moves.values()) or 1)
        return {t: float(rate * moves[t]) for t in sorted(moves, key=lambda t: -abs(moves[t]))}


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def win_predict(replays: Replays, workdir: str | Path | None = None) -> list[WinPrediction]:
    """Who was winning each 1v1 replay, in order of path. Any other is left out with a warning.

    Args:
        replays: Files, and folders that are searched with their subfolders.
        workdir: From `win_train`. Without it, the predictor that comes with hebbjax is used.

    Returns:
        For each game, `p_player1` at each of its `seconds`, and its `swings()`.

    Raises:
        InputError: If no replay can be used.

    Examples:
        >>> (game,) = hebbjax.win_predict("game.SC2Replay")
        >>> game.p_player1.shape == game.seconds.shape
        True
    """
    return sorted(predict_each(replays, workdir), key=lambda prediction: prediction.replay)


def predict_each(replays: Replays, workdir: str | Path | None) -> Iterator[WinPrediction]:
    """Yields predictions as they come. Replays are parsed while JAX and the model load."""
    paths, waiting = find_replays(replays), []
    with futures.ThreadPoolExecutor(1) as thread:
        # With a lambda, the lazy import of JAX also happens in the thread.
        model = thread.submit(lambda: load_win_model(workdir))
        games = read_each(_read, paths)
        while not model.done() and (done := next(games, None)):
            waiting.append(done)
        for done in itertools.chain(waiting, games):
            (timeline, names, map_name), predictor = done.result, model.result()
            judged = predictor.predict(timeline), predictor.evidence(timeline)
            yield WinPrediction(done.path, timeline, *judged, names, map_name)


def _read(path: Path) -> tuple[Timeline, tuple[str, ...], str]:
    replay = read_duel(path, OPENING_LOOPS)
    return make_timeline(replay), replay.header.names or ("", ""), replay.header.map_name


def _causes(timeline: Timeline, first: int, last: int) -> tuple[str, ...]:
    """What changed for each player. This comes from the replay, and not from the model."""
    names, lost = list(_VALUES), timeline.lost()
    losses = roles.by_role(lost[last] - lost[first], timeline.kinds, names)
    measures = {
        "army value": timeline.stat("used_current_army"),
        "workers": timeline.stat("workers_active_count"),
        "income": timeline.stat("collection_rate"),
    }
    lines = []
    for side, counts in enumerate(losses):
        line = ", ".join(f"{n} {m[last, side] - m[first, side]:+,.0f}" for n, m in measures.items())
        costliest = np.argsort(-counts * list(_VALUES.values()), kind="stable")[:_NAMED_LOSSES]
        killed = [f"{names[i]} {_TIMES}{counts[i]:.0f}" for i in costliest if counts[i]]
        lines.append(f"{line}; lost {', '.join(killed)}" if killed else line)
    return tuple(lines)
