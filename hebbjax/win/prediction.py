"""Win probabilities for replay files, and the moments at which they swung."""

import dataclasses
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hebbjax.win.games import Replays, find_replays, read_each, roles
from hebbjax.win.games.timeline import Timeline, read_timeline
lazy from hebbjax.win.loading import load_win_model

_SWINGS = 4
_SWING_SECONDS = 43
_LEAST_SWING = 0.05
_NAMED_LOSSES = 3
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


def win_predict(
    replays: Replays, workdir: str | Path | None = None, *, say: Callable[[str], Any] = print
) -> list[WinPrediction]:
    """Who was winning each 1v1 replay, in order of path.

    Args:
        replays: Files, and folders that are searched with their subfolders.
        workdir: From `win_train`. Without it, the predictor that comes with hebbjax is used.
        say: Is told which replays are left out and why.

    Raises:
        InputError: If no replay can be used.
    """
    return sorted(predict_each(replays, workdir, say), key=lambda prediction: prediction.replay)


def predict_each(
    replays: Replays, workdir: str | Path | None, say: Callable[[str], Any]
) -> Iterator[WinPrediction]:
    """Yields predictions as they come. Replays are parsed while JAX and the model load."""
    paths = find_replays(replays)
    waiting: list[Any] = []

    def predict_waiting() -> Iterator[WinPrediction]:
        for done in waiting:
            yield WinPrediction(done.path, done.result, model.result().predict(done.result))
        waiting.clear()

    with futures.ThreadPoolExecutor(1) as thread:
        # The lambda leaves the lazy import to the thread too.
        model = thread.submit(lambda: load_win_model(workdir))
        for done in read_each(read_timeline, paths, say):
            waiting.append(done)
            if model.done():
                yield from predict_waiting()
        yield from predict_waiting()


def _causes(timeline: Timeline, first: int, last: int) -> tuple[str, ...]:
    """What changed for each player. These are facts of the game, not the model's reasons."""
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
        dearest = np.argsort(-counts * list(_VALUES.values()), kind="stable")[:_NAMED_LOSSES]
        if killed := [
            f"{names[i]} \N{MULTIPLICATION SIGN}{counts[i]:.0f}" for i in dearest if counts[i]
        ]:
            line += f"; lost {', '.join(killed)}"
        lines.append(line)
    return tuple(lines)
