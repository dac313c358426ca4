"""Measures a reconstruction against the position fixes that it has not seen yet."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hebbjax.data.sc2 import catalogue
from hebbjax.data.sc2.reconstruct.record import STEP_SECONDS, frame_loops, play_back
from hebbjax.data.sc2.replay import Replay, events, read_events


class FixErrors(NamedTuple):
    """Distances in cells from each fix to two guesses made just before it arrived."""

    reconstructed: Float[np.ndarray, " fixes"]
    last_fix: Float[np.ndarray, " fixes"]

    def __str__(self) -> str:
        if len(self.last_fix) == 0:
            return "no fixes"
        lines = [f"{len(self.last_fix):,} fixes; error in cells, median / 90th percentile"]
        for method, errors in self._asdict().items():
            lines.append("{}: {:.1f} / {:.1f}".format(method, *np.percentile(errors, [50, 90])))
        return "\n".join(lines)


def measure(paths: Iterable[str | Path]) -> FixErrors:
    """Compares each position fix in replays with the reconstruction just before it arrived.

    Args:
        paths: `.SC2Replay` files.

    Returns:
        Each fix's distance from the `reconstructed` position, and from the unit's `last_fix`.

    Examples:
        >>> from hebbjax.data.sc2.accuracy import measure
        >>> errors = measure(["game.SC2Replay"])
        >>> errors.reconstructed.shape == errors.last_fix.shape
        True
    """
    games = [np.stack(fix_errors(read_events(path))) for path in paths]
    return FixErrors(*np.concatenate([np.empty((2, 0)), *games], axis=1))


def fix_errors(replay: Replay) -> FixErrors:
    """Compares each fix of a mobile unit with the recording's last frame before that fix.

    A unit that is out of that frame, because it is thought to be in a transport, counts from where
    the recording last showed it. The baseline holds the unit's previous fix, or its birthplace.
    """
    recording = play_back(replay, STEP_SECONDS)
    assert recording.ids is not None
    loops = frame_loops(replay.header.loops, STEP_SECONDS)
    places = recording.points[:, 0] + 1j * recording.points[:, 1]
    births = [e for e in replay.events if isinstance(e, events.Birth) and catalogue.kind_of(e.type)]
    ids = {birth.unit: number for number, birth in enumerate(births)}  # As the recording counts.
    shown = np.full(len(ids), np.nan, complex)
    frames_seen = 0
    held: dict[int, complex] = {}
    errors = []
    for event in replay.events:
        if isinstance(event, events.Birth):
            held[event.unit] = event.at
        elif isinstance(event, events.Fixes):
            frames_before = int(np.searchsorted(loops, event.loop))
            for frame in range(frames_seen, frames_before):
                rows = recording.rows(frame)
                shown[recording.ids[rows]] = places[rows]
            frames_seen = frames_before
            for tag, at in event.places.items():
                if tag in ids and np.isfinite(shown[ids[tag]]):
                    errors.append((abs(shown[ids[tag]] - at), abs(held[tag] - at)))
                held[tag] = at
    return FixErrors(*np.array(errors).reshape(-1, 2).T)
