"""What a replay says happened, free of any parser's types.

Times are game loops. A unit is named by its tag, and a player by its place in the header, from 1;
0 is nobody. A place on the map is the complex number x + iy, in cells, with y up.
"""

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
