"""Moves every unit at once, one straight segment a step."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

NOBODY = 0
"""A slot that is never used and stays at the origin: following it means heading for a point."""

CATCH_UP = 1.5
"""A recorded position closes on a corrected estimate at this multiple of the unit's speed."""

_NEW_SLOTS = 32
_MINING_ROUND_LOOPS = 120
_CARRYING_LOOPS = 32
_MINER_DELAY_LOOPS = 47  # Coprime with the round, so that no two neighbouring slots are in step.
_ARRIVED = 0.75
_SIGHT = 1.0  # How far beyond its reach a unit goes after an enemy.
_BODIES = 0.5  # Reach is measured between edges, and positions are centres.
_TINY = 1e-9


class Fleet:
    """The state of the living units, in arrays with one slot a unit.

    Attributes:
        estimate: The best guess at each place. It jumps when evidence arrives.
        recorded: The place that frames show, which follows the estimate at a plausible speed.
        leader: The slot that a unit follows, or `NOBODY`.
        goal: Where it heads, relative to its leader.
        depot: Where a miner takes its load.
        speed: Cells per loop towards the goal.
        catch_up: The most that the recorded place moves in a loop.
        reach: The distance from which it fights.
        owner: The player, or 0 for a free slot or a unit that is out of the world.
        id: Its number in the recording.
        type: Its index into `World.type_codes`.
        mining: Whether it shuttles between its goal and its depot.
        aggressive: Whether it stops to fight enemies on its way.
        awaited: Whether something is to happen when it arrives.
        engaged: Whether it has turned aside to fight.
    """

    def __init__(self) -> None:
        self.estimate: Complex[np.ndarray, " slots"] = np.zeros(1, complex)
        self.recorded: Complex[np.ndarray, " slots"] = np.zeros(1, complex)
        self.leader: Int[np.ndarray, " slots"] = np.zeros(1, int)
        self.goal: Complex[np.ndarray, " slots"] = np.zeros(1, complex)
        self.depot: Complex[np.ndarray, " slots"] = np.zeros(1, complex)
        self.speed: Float[np.ndarray, " slots"] = np.zeros(1)
        self.catch_up: Float[np.ndarray, " slots"] = np.zeros(1)
        self.reach: Float[np.ndarray, " slots"] = np.zeros(1)
        self.owner: Int[np.ndarray, " slots"] = np.zeros(1, int)
        self.id: Int[np.ndarray, " slots"] = np.zeros(1, int)
        self.type: Int[np.ndarray, " slots"] = np.zeros(1, int)
        self.mining: Bool[np.ndarray, " slots"] = np.zeros(1, bool)
        self.aggressive: Bool[np.ndarray, " slots"] = np.zeros(1, bool)
        self.awaited: Bool[np.ndarray, " slots"] = np.zeros(1, bool)
        self.engaged: Bool[np.ndarray, " slots"] = np.zeros(1, bool)
        self._firing_spot: Complex[np.ndarray, " slots"] = np.zeros(1, complex)
        self._phase: Int[np.ndarray, " slots"] = np.zeros(1, int)
        self._free: list[int] = []

    def add(self, at: complex) -> int:
        """Takes a slot for a unit that stands at `at`."""
        if not self._free:
            self._grow()
        slot = self._free.pop()
        self.estimate[slot] = self.recorded[slot] = self.goal[slot] = at
        return slot

    def remove(self, slot: int) -> None:
        """Frees a slot. Its followers head for the place where it was."""
        followers = self.leader == slot
        self.goal[followers] += self.estimate[slot]
        self.leader[followers] = NOBODY
        self.send(slot, 0j)
        self.owner[slot] = self.speed[slot] = 0
        self._free.append(slot)

    def send(
        self,
        slot: int,
        goal: complex,
        leader: int = NOBODY,
        aggressive: bool = False,
        awaited: bool = False,
    ) -> None:
        self.goal[slot] = goal
        self.leader[slot] = leader
        self.aggressive[slot] = aggressive
        self.awaited[slot] = awaited
        self.mining[slot] = False
        if not aggressive:
            self.engaged[slot] = False

    def correct(self, slot: int, at: complex) -> None:
        """Moves the estimate. The recorded position walks there."""
        self.estimate[slot] = self._firing_spot[slot] = at

    def mine(self, slot: int, resource: complex, depot: complex) -> None:
        self.send(slot, resource)
        self.depot[slot] = depot
        self.mining[slot] = True

    def step(self, loop: int, loops: int) -> list[int]:
        """Moves on by `loops`, up to `loop`. Returns the awaited slots that have arrived."""
        goal = self.estimate[self.leader] + self.goal
        carrying = (self._phase + loop) % _MINING_ROUND_LOOPS < _CARRYING_LOOPS
        np.copyto(goal, self.depot, where=self.mining & carrying)
        np.copyto(goal, self._firing_spot, where=self.engaged)
        distance = _approach(self.estimate, goal, self.speed * loops)
        _approach(self.recorded, self.estimate, self.catch_up * loops)
        return ((distance < _ARRIVED) & self.awaited & ~self.engaged).nonzero()[0].tolist()

    def engage(self, structures: Sequence[Complex[np.ndarray, " _structures"]]) -> None:
        """Turns each aggressive unit that sees an enemy aside, to fight the nearest one.

        Args:
            structures: Where each of the two players' structures are.
        """
        self.engaged[:] = False
        sides = (self.owner == 1).nonzero()[0], (self.owner == 2).nonzero()[0]
        places = self.estimate.astype(np.complex64)
        armed = self.aggressive & (self.reach > 0)
        for own, foes, buildings in zip(sides, sides[::-1], structures[::-1], strict=True):
            fighters = own[armed[own]]
            enemies = np.concatenate([places[foes], buildings])
            if not (len(fighters) and len(enemies)):
                continue
            gaps = np.abs(places[fighters, None] - enemies[None, :])
            nearest = gaps.argmin(axis=1)
            spots = self.estimate[fighters]
            beyond_reach = np.abs(enemies[nearest] - spots) - self.reach[fighters] - _BODIES
            _approach(spots, enemies[nearest], np.maximum(beyond_reach, 0))
            self._firing_spot[fighters] = spots
            self.engaged[fighters] = beyond_reach < _SIGHT

    def roster(self) -> Int[np.ndarray, "4 units"]:
        """The slot, id, owner and type of each of the two players' units, in order of id."""
        slots = ((self.owner == 1) | (self.owner == 2)).nonzero()[0]
        slots = slots[self.id[slots].argsort()]
        return np.array([slots, self.id[slots], self.owner[slots], self.type[slots]])

    def _grow(self) -> None:
        size = len(self.estimate)
        for name, value in list(vars(self).items()):
            if isinstance(value, np.ndarray):
                setattr(self, name, np.concatenate([value, np.zeros(_NEW_SLOTS, value.dtype)]))
        self._phase = _MINER_DELAY_LOOPS * np.arange(size + _NEW_SLOTS)
        self._free = list(reversed(range(size, size + _NEW_SLOTS)))


def _approach(
    places: Complex[np.ndarray, " n"],
    goals: Complex[np.ndarray, " n"],
    limit: Float[np.ndarray, " n"],
) -> Float[np.ndarray, " n"]:
    """Moves `places` at most `limit` towards `goals`, in place. Returns the distances before."""
    way = goals - places
    distance = np.abs(way)
    places += way * (limit / np.maximum(distance, limit + _TINY))
    return distance
