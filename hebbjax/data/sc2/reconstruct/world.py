"""Everything on the map, and what each unit is trying to do."""

import collections
import dataclasses
import functools
import heapq
import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hebbjax.data.sc2 import catalogue
from hebbjax.data.sc2.reconstruct.motion import CATCH_UP, NOBODY, Fleet

_DETOUR = 0.95  # Ground paths bend around cliffs and buildings, which the file does not describe.
_SLOWEST_CORRECTION = catalogue.KINDS["marine"].speed
_BASE_RADIUS = 12.0
_HALL_RADIUS = 3.0
_RESOURCE_RADIUS = 1.2
_CREEP_RADIUS = 11.0
_LOOPS_BETWEEN_FIGHT_CHECKS = 16
_LOOPS_BETWEEN_SURVEYS = 64  # Of creep, and of the buildings that can be attacked.
_CROWD_GAP = 0.55
_PLACES_BESIDE = 8
_GOLDEN_TURN = complex(np.exp(1j * np.pi * (3 - 5**0.5)))


class Task(NamedTuple):
    """One step of a unit's plan: go to `at`, or to `target`, and then do `on_arrival`."""

    at: complex
    target: Thing | None = None
    aggressive: bool = False
    on_arrival: Callable[[Unit], None] | None = None


@dataclasses.dataclass(eq=False, slots=True)
class Thing:
    """A structure, a resource, an egg or anything else that is not recorded.

    Attributes:
        attackable: Whether it is a building at which attacking units stop.
        rally: The plan of the units that come out of it.
        worker_rally: The same for workers, if it differs.
    """

    type: str
    player: int
    at: complex
    born: int
    alive: bool = True
    attackable: bool = False
    rally: list[Task] = dataclasses.field(default_factory=list)
    worker_rally: list[Task] = dataclasses.field(default_factory=list)
    passengers: list[Unit] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(eq=False, slots=True)
class Unit(Thing):
    """A mobile unit. `at` is its birthplace; `World.place` knows where it is now.

    Attributes:
        id: Its number in the recording, in order of birth.
        slot: Its place in the fleet's arrays.
        plan: The current task, then the queued ones.
        squad: The units that it was last ordered with.
        inside: The transport, bunker, Nydus or new building that has taken it out of the world.
        resource: What a worker last mined.
        boost: The factor on its speed from a stimpack or afterburners.
        located: The loop of the latest direct evidence of its place.
    """

    id: int = 0
    slot: int = NOBODY
    kind: catalogue.Kind = catalogue.KINDS["marine"]
    plan: list[Task] = dataclasses.field(default_factory=list)
    squad: list[Unit] = dataclasses.field(default_factory=list)
    inside: Thing | None = None
    resource: Thing | None = None
    finished: bool = True
    boost: float = 1.0
    on_creep: bool = False
    located: int = 0


class World:
    """The units and structures as far as they are known at `loop`.

    Attributes:
        units: The living mobile units by tag, in order of birth.
        things: Everything else by tag.
        revision: Changes whenever a unit appears, vanishes, or changes its type or owner.
        type_codes: A number for each type of unit so far.
    """

    def __init__(self) -> None:
        self.loop = 0
        self.fleet = Fleet()
        self.units: dict[int, Unit] = {}
        self.things: dict[int, Thing] = {}
        self.revision = 0
        self.type_codes: dict[str, int] = {}
        self._ids = itertools.count()
        self._minerals: list[Thing] = []
        self._mineral_lines: dict[Thing, list[Thing]] = {}
        self._targets = [np.zeros(0, np.complex64)] * 2
        self._next_fight_check = 0
        self._owned: dict[int, Thing] = {}  # The players' things, without rocks and minerals.
        self._by_slot: dict[int, Unit] = {}
        self._upgrades: dict[tuple[int, str], float] = {}
        self._timers: list[tuple[int, int, Callable[[], None]]] = []
        self._timer_order = itertools.count()

    def advance(self, loop: int) -> None:
        """Lets time pass up to `loop`, which should be a few loops ahead."""
        before, self.loop = self.loop, loop
        if loop >= self._next_fight_check:
            self._next_fight_check = loop + _LOOPS_BETWEEN_FIGHT_CHECKS
            self.fleet.engage(self._targets)
        if loop // _LOOPS_BETWEEN_SURVEYS > before // _LOOPS_BETWEEN_SURVEYS:
            self._find_creep()
            self._find_targets()
        for slot in self.fleet.step(loop, loop - before):
            self._arrive(self._by_slot[slot])
        while self._timers and self._timers[0][0] <= loop:
            heapq.heappop(self._timers)[-1]()

    def look_for_fights(self) -> None:
        """Makes the next step look for enemies in reach, which not every step does."""
        self._next_fight_check = self.loop

    def after(self, loops: int, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (self.loop + loops, next(self._timer_order), action))

    def find(self, tag: int) -> Thing | None:
        return self.units.get(tag) or self.things.get(tag)

    def place(self, thing: Thing) -> complex:
        if not isinstance(thing, Unit):
            return thing.at
        return self.place(thing.inside) if thing.inside else self.fleet.estimate.item(thing.slot)

    def nearest[T: Thing](
        self, things: Iterable[T], at: complex, within: float = np.inf
    ) -> T | None:
        best = min(things, key=lambda thing: abs(self.place(thing) - at), default=None)
        return best if best is not None and abs(self.place(best) - at) <= within else None

    def units_of(self, player: int) -> list[Unit]:
        return [unit for unit in self.units.values() if unit.player == player]

    def structures(self, player: int, types: frozenset[str]) -> list[Thing]:
        return [t for t in self._owned.values() if t.type in types and t.player == player]

    def add_thing(self, tag: int, thing: Thing) -> None:
        self.things[tag] = thing
        if catalogue.is_mineral(thing.type):
            self._minerals.append(thing)
        elif thing.player:
            self._owned[tag] = thing

    def add_unit(self, tag: int, unit: Unit) -> None:
        unit.slot = self.fleet.add(unit.at)
        unit.id = self.fleet.id[unit.slot] = next(self._ids)
        self.units[tag] = self._by_slot[unit.slot] = unit
        self.refresh(unit)

    def remove(self, tag: int) -> None:
        if unit := self.units.pop(tag, None):
            self.unload(unit)
            if unit.inside:
                unit.inside.passengers.remove(unit)
            self.fleet.remove(unit.slot)
            unit.alive = False
            self.revision += 1
        elif thing := self.things.pop(tag, None):
            thing.alive = False
            self._owned.pop(tag, None)
            if thing.type not in catalogue.NYDUS_MOUTHS:  # Its passengers use another exit.
                self.unload(thing)

    def refresh(self, unit: Unit) -> None:
        """Call after changing a unit's type or owner."""
        self.fleet.owner[unit.slot] = 0 if unit.inside else unit.player
        self.fleet.reach[unit.slot] = unit.kind.reach
        name = catalogue.recorded_name(unit.type)
        self.fleet.type[unit.slot] = self.type_codes.setdefault(name, len(self.type_codes))
        self.update_speed(unit)
        self.revision += 1

    def update_speed(self, unit: Unit) -> None:
        kind = unit.kind
        speed = kind.speed * unit.boost
        if not (unit.on_creep and unit.type in catalogue.UPGRADED_OFF_CREEP_ONLY):
            speed *= self._upgrades.get((unit.player, unit.type), 1.0)
        if unit.on_creep:
            speed *= kind.on_creep
        self.fleet.catch_up[unit.slot] = CATCH_UP * max(speed, _SLOWEST_CORRECTION)
        moves = unit.finished and not unit.inside
        self.fleet.speed[unit.slot] = moves * speed * (1.0 if kind.flies else _DETOUR)

    def upgrade(self, player: int, name: str) -> None:
        if factors := catalogue.SPEED_UPGRADES.get(name):
            self._upgrades |= {(player, type_): factor for type_, factor in factors.items()}
            for unit in self.units.values():
                self.update_speed(unit)

    def assign(self, unit: Unit, task: Task, queued: bool = False) -> None:
        """Replaces a unit's plan with `task`, or adds `task` to its end."""
        if queued and unit.plan:
            unit.plan.append(task)
            self.fleet.awaited[unit.slot] = True
        else:
            unit.plan = [task]
            self._start(unit)

    def halt(self, unit: Unit, aggressive: bool = True) -> None:
        unit.plan = []
        self.fleet.send(unit.slot, self.place(unit), aggressive=aggressive)

    def correct(self, unit: Unit, at: complex) -> None:
        """Moves the estimate. The recorded position walks there."""
        self.fleet.correct(unit.slot, at)
        if not unit.plan:
            self.fleet.goal[unit.slot] = at

    def jump(self, unit: Unit, at: complex) -> None:
        """Moves the estimate and the recorded position at once."""
        self.correct(unit, at)
        self.fleet.recorded[unit.slot] = at

    def enter(self, unit: Unit, container: Thing) -> None:
        if unit.inside is None and container.alive and not unit.passengers:
            self.halt(unit)
            unit.inside = container
            container.passengers.append(unit)
            self.refresh(unit)

    def leave(self, unit: Unit, at: complex) -> None:
        if unit.inside:
            unit.inside.passengers.remove(unit)
            unit.inside = None
            self.jump(unit, at)
            self.refresh(unit)

    def unload(self, container: Thing) -> None:
        at = self.place(container)
        for i, unit in enumerate(list(container.passengers)):
            self.leave(unit, at + crowd_offset(i + 1))

    def gather(self, worker: Unit, near: complex) -> None:
        """Sends a worker to the minerals around `near`, if there are any."""
        if patches := self._patches(near):
            self.assign(worker, Task(patches[0].at, patches[0]))

    def _start(self, unit: Unit) -> None:
        at, target, aggressive, on_arrival = unit.plan[0]
        awaited = on_arrival is not None or len(unit.plan) > 1
        is_worker = unit.type in catalogue.WORKERS
        if isinstance(target, Unit) and target.alive and (aggressive or on_arrival):
            self.fleet.send(unit.slot, 0j, target.slot, aggressive, awaited)
        # Two units that each kept beside the other would walk off the map.
        elif isinstance(target, Unit) and target.alive and not self.fleet.leader[target.slot]:
            self.fleet.send(unit.slot, beside(unit), target.slot, awaited=awaited)
        elif target and not awaited and is_worker and catalogue.is_resource(target.type):
            self._mine(unit, target)
        else:
            # With nothing to do on arrival it turns idle, and idle units defend themselves.
            self.fleet.send(unit.slot, at, NOBODY, aggressive, awaited=True)

    def _mine(self, worker: Unit, resource: Thing) -> None:
        if catalogue.is_mineral(resource.type):
            resource = self._spare_patch(worker, resource)
        worker.resource = resource
        halls = self.structures(worker.player, catalogue.TOWN_HALLS)
        hall = self.nearest(halls, resource.at, within=_BASE_RADIUS)
        way = hall.at - resource.at if hall else 0j
        inward = way / abs(way) if way else 0j
        spot = resource.at + _RESOURCE_RADIUS * inward
        self.fleet.mine(worker.slot, spot, hall.at - _HALL_RADIUS * inward if hall else spot)

    def _spare_patch(self, worker: Unit, patch: Thing) -> Thing:
        """Workers sent to one patch share out those around it."""
        if patch not in self._mineral_lines:
            self._mineral_lines[patch] = self._patches(patch.at)
        load = collections.Counter([u.resource for u in self.units.values() if u is not worker])
        line = (other for other in self._mineral_lines[patch] if other.alive)
        return min(line, key=load.__getitem__, default=patch)

    def _patches(self, near: complex) -> list[Thing]:
        """The minerals of the base at `near`, nearest first."""
        patches = [p for p in self._minerals if abs(p.at - near) < _BASE_RADIUS and p.alive]
        return sorted(patches, key=lambda patch: abs(patch.at - near))

    def _arrive(self, unit: Unit) -> None:
        if not unit.plan:  # Another unit's arrival in this step has loaded or stopped it.
            return
        task = unit.plan.pop(0)
        if unit.plan:
            self._start(unit)
        else:
            self.fleet.send(unit.slot, task.at if task.target is None else self.place(unit))
            self.fleet.aggressive[unit.slot] = unit.type not in catalogue.WORKERS
        if task.on_arrival:
            task.on_arrival(unit)

    def _find_targets(self) -> None:
        structures = [thing for thing in self._owned.values() if thing.attackable]
        self._targets = [
            np.array([s.at for s in structures if s.player == player], np.complex64)
            for player in (1, 2)
        ]

    def _find_creep(self) -> None:
        walkers = [unit for unit in self.units.values() if unit.kind.on_creep > 1]
        if not walkers:
            return
        sources = [t.at for t in self._owned.values() if t.type in catalogue.CREEP_SOURCES]
        places = self.fleet.estimate[[unit.slot for unit in walkers]]
        covered = (np.abs(np.subtract.outer(places, sources)) < _CREEP_RADIUS).any(axis=1)
        for unit, on_creep in zip(walkers, covered.tolist(), strict=True):
            if on_creep != unit.on_creep:
                unit.on_creep = on_creep
                self.update_speed(unit)


@functools.lru_cache(maxsize=512)
def crowd_offset(index: int) -> complex:
    """The offset of the `index`-th unit of a crowd: a sunflower spiral, about a unit a cell."""
    return _CROWD_GAP * index**0.5 * _GOLDEN_TURN**index


def beside(unit: Unit) -> complex:
    """Where `unit` stands relative to something that it keeps next to."""
    return crowd_offset(1 + unit.id % _PLACES_BESIDE)
