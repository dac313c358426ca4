"""How each side of a 1v1 stood through a game: its statistics, and what it owned and where."""

import dataclasses
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int, Shaped

from hebbjax.data import storage
from hebbjax.data.sc2.replay import MAX_FILE_BYTES, Replay, events, read_duel
from hebbjax.errors import InputError
from hebbjax.files import atomic_path

UNFINISHED, UPGRADE = "unfinished:", "upgrade:"
"""Prefixes of the kinds that are not a finished unit or structure."""

OPENING_LOOPS = 5_376
"""Actions are counted for four minutes."""

_AMOUNTS = ("used_current", "used_in_progress", "lost", "killed")
_CATEGORIES = ("army", "economy", "technology")
_BY_RESOURCE = "current", "collection_rate", *(f"{a}_{c}" for a in _AMOUNTS for c in _CATEGORIES)
STATS = (
    "workers_active_count",
    "food_used",
    "food_made",
    *(f"{resource}_{name}" for resource in ("minerals", "vespene") for name in _BY_RESOURCE),
)

SEGMENT = np.dtype(
    [
        ("side", np.int8),
        ("kind", np.int32),
        ("at", np.complex64),
        ("start", np.int32),
        ("end", np.int32),
        ("killed", bool),
    ]
)
"""The game loops for which one unit kept its side, kind and last known place.

A kill adds an empty segment at the place of death. An upgrade has no place.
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
        segments: Records of type `SEGMENT`, whose `kind` indexes `kinds`.
        winner: 1, 2, or 0 if there was not exactly one.
        opponents: The same for all games between the same two names.
    """

    loops: Int[np.ndarray, " samples"]
    stats: Float[np.ndarray, "samples 2 stats"]
    actions: Float[np.ndarray, "samples 2 actions"]
    segments: Shaped[np.ndarray, " segments"]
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
        return self._count_by(self.segments, "start") - self._count_by(self.segments, "end")

    def lost(self) -> Float[np.ndarray, "samples 2 kinds"]:
        """How many of each side's had been killed."""
        return self._count_by(self.segments[self.segments["killed"]], "end")

    def _count_by(self, segments: np.ndarray, edge: str) -> Float[np.ndarray, "samples 2 kinds"]:
        sides, kinds = segments["side"], segments["kind"]
        return _running_totals(self.loops, segments[edge], sides, kinds, len(self.kinds))


_STORED_AS = {f.name: f.name for f in dataclasses.fields(Timeline)} | {"segments": "stints"}


def read_timeline(path: str | Path) -> Timeline:
    """Raises `InputError`, without the path, unless the file is a 1v1 with statistics."""
    return make_timeline(read_duel(path, OPENING_LOOPS))


def save_timeline(timeline: Timeline, path: Path) -> None:
    with atomic_path(path) as partial:
        np.savez_compressed(partial, **{_STORED_AS[name]: x for name, x in vars(timeline).items()})


def load_timeline(path: Path) -> Timeline:
    with storage.on_damage(f"{path} is missing or damaged"), zipfile.ZipFile(path) as archive:
        # No array has more values than the largest replay has bytes.
        arrays = {
            name: storage.read_array(archive, stored, MAX_FILE_BYTES, kinds="ifUV")
            for name, stored in _STORED_AS.items()
        }
        plain = {name: arrays[name].item() for name in ("winner", "opponents")}
        plain |= {name: tuple(arrays[name].tolist()) for name in ("kinds", "races")}
        return Timeline(**arrays | plain)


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
    segments, kinds = _segments(replay.events)
    loops, actions = np.array(list(samples)), np.array(replay.actions, int).reshape(-1, 3)
    when, player, kind = actions[np.isin(actions[:, 1], (1, 2))].T
    return Timeline(
        loops=loops,
        stats=np.array([[players[1], players[2]] for players in samples.values()], np.float32),
        actions=_running_totals(loops, when, player - 1, kind, len(events.ACTIONS)),
        segments=segments,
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
class _Unit:
    player: int
    kind: str
    at: complex
    since: int


def _segments(stream: Iterable[events.Event]) -> tuple[np.ndarray, tuple[str, ...]]:
    units: dict[int, _Unit] = {}
    kinds: dict[str, int] = {}
    rows = []

    def close(unit: _Unit, loop: int, killed: bool = False) -> _Unit:
        if unit.player in (1, 2):
            kind = kinds.setdefault(unit.kind, len(kinds))
            rows.append((unit.player - 1, kind, unit.at, unit.since, loop, killed))
        unit.since = loop
        return unit

    for event in stream:
        match event:
            case events.Birth(loop, tag, kind, player, at, finished):
                units[tag] = _Unit(player, kind if finished else UNFINISHED + kind, at, loop)
            case events.Upgrade(loop, player, name):
                close(_Unit(player, UPGRADE + name, 0, loop), _NEVER)
            case events.Fixes(loop, places):
                for tag in places.keys() & units.keys():
                    close(units[tag], loop).at = places[tag]
            case events.Completion(loop, tag) if tag in units:
                close(units[tag], loop).kind = units[tag].kind.removeprefix(UNFINISHED)
            case events.TypeChange(loop, tag, kind) if tag in units:
                close(units[tag], loop).kind = kind
            case events.OwnerChange(loop, tag, player) if tag in units:
                close(units[tag], loop).player = player
            case events.Death(loop, tag, at, killer) if tag in units:
                unit = close(units.pop(tag), loop)
                if killer:
                    unit.at = at
                    close(unit, loop, killed=True)
    for unit in units.values():
        close(unit, _NEVER)
    return np.array(rows, SEGMENT), tuple(kinds)
