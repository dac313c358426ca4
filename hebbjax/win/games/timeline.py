"""How each side of a 1v1 stood through a game: its statistics, and what it owned and where."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int, Shaped

from hebbjax.data.sc2.replay import Replay, events, read_duel
from hebbjax.errors import InputError

UNFINISHED, UPGRADE = "unfinished:", "upgrade:"
"""Prefixes of the kinds that are not a finished unit or structure."""

OPENING_LOOPS = 5_376
"""Actions are counted for four minutes."""

_SUMS = ("army", "economy", "technology")
STATS = (
    "workers_active_count",
    "food_used",
    "food_made",
    *(
        f"{resource}_{name}"
        for resource in ("minerals", "vespene")
        for name in (
            "current",
            "collection_rate",
            *(f"{what}_{on}" for what in ("used_current", "used_in_progress") for on in _SUMS),
            *(f"{what}_{on}" for what in ("lost", "killed") for on in _SUMS),
        )
    ),
)

STINT = np.dtype(
    [
        ("side", np.int8),
        ("kind", np.int32),
        ("at", np.complex64),
        ("start", np.int32),
        ("end", np.int32),
        ("killed", bool),
    ]
)
"""A span of loops in which one thing kept its side, kind and last known place.

A kill adds an empty span at the place of death. An upgrade has no place.
"""

_NEVER = 2**31 - 1


@dataclasses.dataclass(frozen=True, eq=False)
class Timeline:
    """Sides are 0 and 1, for players 1 and 2.

    Attributes:
        loops: When both players' statistics were sampled, which is every 160 loops and when the
            game ends.
        stats: The values named by `STATS`.
        actions: How many of each of `events.ACTIONS` each side had made, within the opening.
        stints: Records of type `STINT`, whose `kind` indexes `kinds`.
        winner: 1, 2, or 0 if there was not exactly one.
        opponents: The same for all games between the same two names.
    """

    loops: Int[np.ndarray, " samples"]
    stats: Float[np.ndarray, "samples 2 stats"]
    actions: Float[np.ndarray, "samples 2 actions"]
    stints: Shaped[np.ndarray, " stints"]
    kinds: tuple[str, ...]
    races: tuple[str, ...]
    winner: int
    opponents: str

    @property
    def seconds(self) -> Float[np.ndarray, " samples"]:
        return self.loops / events.LOOPS_PER_SECOND

    def stat(self, name: str) -> Float[np.ndarray, "samples 2"]:
        """One of `STATS`, or the sum of `minerals_NAME` and `vespene_NAME`."""
        if name in STATS:
            return self.stats[..., STATS.index(name)]
        return self.stat(f"minerals_{name}") + self.stat(f"vespene_{name}")

    def owned(self) -> Float[np.ndarray, "samples 2 kinds"]:
        """How many of each kind each side had."""
        return self._passed(self.stints, "start") - self._passed(self.stints, "end")

    def lost(self) -> Float[np.ndarray, "samples 2 kinds"]:
        """How many of each side's had been killed."""
        return self._passed(self.stints[self.stints["killed"]], "end")

    def _passed(self, stints: np.ndarray, edge: str) -> Float[np.ndarray, "samples 2 kinds"]:
        return _running_totals(
            self.loops, stints[edge], stints["side"], stints["kind"], len(self.kinds)
        )


def read_timeline(path: str | Path) -> Timeline:
    """Raises `InputError`, without the path, unless the file is a 1v1 with statistics."""
    return make_timeline(read_duel(path, OPENING_LOOPS))


def make_timeline(replay: Replay) -> Timeline:
    header = replay.header
    samples: dict[int, dict[int, list[float]]] = {}
    for event in replay.events:
        if isinstance(event, events.PlayerStats) and event.player in (1, 2):
            values = [event.values[name] for name in STATS]
            samples.setdefault(event.loop, {}).setdefault(event.player, values)
    # A player is also sampled on leaving. The first reading counts, and only if both have one.
    samples = {loop: players for loop, players in sorted(samples.items()) if len(players) == 2}
    if not samples:
        raise InputError("it holds no statistics of both players")
    stints, kinds = _stints(replay.events)
    loops, actions = np.array(list(samples)), np.array(replay.actions, int).reshape(-1, 3)
    when, player, kind = actions[np.isin(actions[:, 1], (1, 2))].T
    return Timeline(
        loops=loops,
        stats=np.array([[players[1], players[2]] for players in samples.values()], np.float32),
        actions=_running_totals(loops, when, player - 1, kind, len(events.ACTIONS)),
        stints=stints,
        kinds=kinds,
        races=header.races,
        winner=header.winner or 0,
        opponents=header.opponents,
    )


def _running_totals(
    loops: np.ndarray, when: np.ndarray, sides: np.ndarray, kinds: np.ndarray, width: int
) -> Float[np.ndarray, "samples 2 {width}"]:
    """For each of `loops`, the events of each side and kind that had happened by then."""
    totals = np.zeros((len(loops) + 1, 2, width))
    np.add.at(totals, (np.searchsorted(loops, when), sides, kinds), 1)
    return totals[:-1].cumsum(axis=0)


@dataclasses.dataclass
class _Thing:
    player: int
    kind: str
    at: complex
    since: int


def _stints(stream: Iterable[events.Event]) -> tuple[np.ndarray, tuple[str, ...]]:
    things: dict[int, _Thing] = {}
    kinds: dict[str, int] = {}
    rows = []

    def close(thing: _Thing, loop: int, killed: bool = False) -> _Thing:
        if thing.player in (1, 2):
            kind = kinds.setdefault(thing.kind, len(kinds))
            rows.append((thing.player - 1, kind, thing.at, thing.since, loop, killed))
        thing.since = loop
        return thing

    for event in stream:
        match event:
            case events.Birth(loop, unit, kind, player, at, finished):
                things[unit] = _Thing(player, kind if finished else UNFINISHED + kind, at, loop)
            case events.Upgrade(loop, player, name):
                close(_Thing(player, UPGRADE + name, 0, loop), _NEVER)
            case events.Fixes(loop, places):
                for unit in places.keys() & things.keys():
                    close(things[unit], loop).at = places[unit]
            case events.Completion(loop, unit) if unit in things:
                close(things[unit], loop).kind = things[unit].kind.removeprefix(UNFINISHED)
            case events.TypeChange(loop, unit, kind) if unit in things:
                close(things[unit], loop).kind = kind
            case events.OwnerChange(loop, unit, player) if unit in things:
                close(things[unit], loop).player = player
            case events.Death(loop, unit, at, killer) if unit in things:
                thing = close(things.pop(unit), loop)
                if killer:
                    thing.at = at
                    close(thing, loop, killed=True)
    for thing in things.values():
        close(thing, _NEVER)
    return np.array(rows, STINT), tuple(kinds)
