"""What a replay says about itself and what happened, free of any parser's types.

Times are game loops. A unit is named by its tag, and a player by its place in the header, from 1;
0 is nobody. A place on the map is the complex number x + iy, in cells, with y up.
"""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

LOOPS_PER_SECOND = 22.4
"""At the Faster speed, which ladder and tournament games use."""


class Birth(NamedTuple):
    """A unit or structure appears. Buildings and warp-ins are not `finished` until `Completion`."""

    loop: int
    unit: int
    type: str
    player: int
    at: complex
    finished: bool = True


class Completion(NamedTuple):
    loop: int
    unit: int


class Death(NamedTuple):
    """A unit is killed, used up or timed out. `killer` is a unit, or 0."""

    loop: int
    unit: int
    at: complex
    killer: int = 0


class TypeChange(NamedTuple):
    loop: int
    unit: int
    type: str


class OwnerChange(NamedTuple):
    loop: int
    unit: int
    player: int


class Upgrade(NamedTuple):
    loop: int
    player: int
    name: str


class Fixes(NamedTuple):
    """Where the units that lately dealt or took damage are. Comes every 240 loops."""

    loop: int
    places: Mapping[int, complex]


class PlayerStats(NamedTuple):
    """A player's economy, under sc2reader's names such as `workers_active_count`."""

    loop: int
    player: int
    values: Mapping[str, float]


class Order(NamedTuple):
    """A command to the selected `units`, which may have failed. `target` is a unit, or 0."""

    loop: int
    player: int
    units: tuple[int, ...]
    ability: str
    at: complex | None = None
    target: int = 0
    queued: bool = False


class Sighting(NamedTuple):
    """A player clicked on a unit, which gives away its exact place."""

    loop: int
    unit: int
    at: complex


class Action(NamedTuple):
    """A player did something of one of the kinds in `ACTIONS`."""

    loop: int
    player: int
    kind: int


ACTIONS = ("command", "repeated command", "selection", "control group", "camera move")

RIGHT_CLICK = "RightClick"
"""The `ability` of an order that leaves the choice of action to the game."""

TrackerEvent = Birth | Completion | Death | TypeChange | OwnerChange | Upgrade | Fixes | PlayerStats
GameEvent = Order | Sighting
Event = TrackerEvent | GameEvent


@dataclasses.dataclass(frozen=True)
class ReplayHeader:
    """What a replay says about itself. Players are numbered from 1, in the order of `races`.

    Observers are not players, even where a tournament's map seats them in players' slots.

    Attributes:
        version: Such as "4.10.0.75689".
        base_build: The build of the game that can play it back.
        data_version: The hash of the game's data, which files have from version 4.1 on.
        map_name: In the language of the client that saved the replay.
        map_size: Width and height in cells.
        loops: The length in game loops.
        races: "Protoss", "Terran", "Zerg" or "Unknown" for each player.
        is_1v1: Whether there are exactly two players, and they are opponents.
        winner: The only player who won, or None if none or several did.
        has_tracker_events: Without them, only the game can tell what happened.
        opponents: A hash of the players' names, in any order and without clan tags.
        names: Those names, in the players' order. hebbjax shows them, and stores them nowhere.
    """

    version: str
    base_build: int
    data_version: str | None
    map_name: str
    map_size: tuple[int, int]
    loops: int
    races: tuple[str, ...]
    is_1v1: bool
    winner: int | None
    has_tracker_events: bool
    opponents: str = ""
    names: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return self.loops / LOOPS_PER_SECOND

    @property
    def matchup(self) -> str | None:
        """Such as "TvZ", with the letters sorted, or None if this is not a 1v1."""
        return "v".join(sorted(race[0] for race in self.races)) if self.is_1v1 else None


@dataclasses.dataclass(frozen=True)
class Replay:
    """A header, and the events in order of time."""

    header: ReplayHeader
    events: tuple[Event, ...]
    actions: tuple[Action, ...] = ()
