"""Win probabilities for replay files, and the moments at which they swung."""

import dataclasses
import itertools
from collections.abc import Iterator
from concurrent import futures
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hebbjax.win.games import roles
from hebbjax.win.games.reading import Replays, find_replays, read_each
from hebbjax.win.games.timeline import Timeline, read_timeline
lazy from hebbjax.win.model import load_win_model

_SWINGS = 4
_SWING_SECONDS = 43
_LEAST_SWING = 0.05
_NAMED_LOSSES = 3
_TIMES = "\N{MULTIPLICATION SIGN}"
_VALUES = (
    roles.ARMY_VALUES | dict.fromkeys(roles.STRUCTURES, 150) | {"town hall": 400, "worker": 50}
)


class Swing(NamedTuple):
    """How player 1's probability moved between two samples. `causes` has a line a player."""

    first: int
    last: int
    change: float
    causes: tuple[str, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class WinPrediction:
    """The probability that player 1 wins, at each of the replay's statistics samples."""

    replay: Path
    timeline: Timeline
    p_player1: Float[np.ndarray, " samples"]

    @property
    def seconds(self) -> Float[np.ndarray, " samples"]:
        return self.timeline.seconds.round(3)

    def swings(self) -> list[Swing]:
        """The biggest moves within 43 s that do not overlap, in order of time."""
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
                swings.append(Swing(first, last, change, _causes(self.timeline, first, last)))
        return sorted(swings)


def win_predict(replays: Replays, workdir: str | Path | None = None) -> list[WinPrediction]:
    """Who was winning each 1v1 replay, in order of path. Any other is left out with a warning.

    Args:
        replays: Files, and folders that are searched with their subfolders.
        workdir: From `win_train`. Without it, the predictor that comes with hebbjax is used.

    Raises:
        InputError: If no replay can be used.
    """
    return sorted(predict_each(replays, workdir), key=lambda prediction: prediction.replay)


def predict_each(replays: Replays, workdir: str | Path | None) -> Iterator[WinPrediction]:
    """Yields predictions as they come. Replays are parsed while JAX and the model load."""
    paths, waiting = find_replays(replays), []
    with futures.ThreadPoolExecutor(1) as thread:
        # With a lambda, the lazy import of JAX also happens in the thread.
        model = thread.submit(lambda: load_win_model(workdir))
        games = read_each(read_timeline, paths)
        while not model.done() and (done := next(games, None)):
            waiting.append(done)
        for done in itertools.chain(waiting, games):
            yield WinPrediction(done.path, done.result, model.result().predict(done.result))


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
