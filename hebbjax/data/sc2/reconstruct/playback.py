"""Applies one event at a time to a `World`."""

import functools
from collections.abc import Mapping

from hebbjax.data.sc2 import catalogue
from hebbjax.data.sc2.reconstruct import evidence, orders
from hebbjax.data.sc2.reconstruct.world import Task, Thing, Unit, World, crowd_offset
from hebbjax.data.sc2.replay import events

_PRODUCER_RADIUS = 6.0
_SHADE_LOOPS = 160  # A shade that ends sooner was cancelled, and its Adept stays put.
_AT_SAME_SPOT = 2.0
_RALLY_CROWD = 16
_BUILDING_RANGE = 3.0


class Playback:
    """Keeps a `World` in step with the events it is shown, which is all that it knows."""

    def __init__(self) -> None:
        self.world = World()
        self._newborn: list[Unit] = []
        self._shades: dict[int, Unit] = {}

    def apply(self, event: events.Event) -> None:
        world = self.world
        match event:
            case events.Order():
                orders.obey(world, event)
            case events.Birth():
                self._birth(event)
            case events.Sighting(_, tag, at):
                if thing := world.things.get(tag):
                    thing.at = at
                else:
                    self._locate({tag: at})
            case events.Fixes(_, places):
                self._locate(places)
            case events.Death():
                self._death(event)
            case events.TypeChange():
                self._type_change(event)
            case events.Completion(_, tag):
                self._complete(tag)
            case events.OwnerChange(_, tag, player) if thing := world.find(tag):
                thing.player = player
                if isinstance(thing, Unit):
                    world.refresh(thing)
            case events.Upgrade(_, player, name):
                world.upgrade(player, name)

    def _locate(self, places: Mapping[int, complex]) -> None:
        for tag, at in places.items():
            unit = self.world.units.get(tag)
            if unit and unit.inside:
                # Units fight from a bunker, and so have fixes, without leaving it.
                in_bunker = unit.inside.type == "bunker" and _same_spot(unit.inside.at, at)
                if not in_bunker:
                    self.world.leave(unit, at)
        evidence.locate(self.world, places)

    def _birth(self, birth: events.Birth) -> None:
        self.world.remove(birth.unit)  # A resumed game can repeat a tag.
        if kind := catalogue.kind_of(birth.type):
            self._add_unit(birth, kind)
        else:
            self._add_thing(birth)

    def _add_thing(self, birth: events.Birth) -> None:
        built = not birth.finished and not catalogue.BUILT_WITHOUT_WORKERS.search(birth.type)
        thing = Thing(birth.type, birth.player, birth.at, birth.loop)
        thing.attackable = built or birth.type in catalogue.TOWN_HALLS
        self.world.add_thing(birth.unit, thing)
        if built:
            self._start_building(thing)
        elif birth.type == catalogue.SHADE:
            self._cast_shade(birth)

    def _add_unit(self, birth: events.Birth, kind: catalogue.Kind) -> None:
        unit = Unit(birth.type, birth.player, birth.at, birth.loop, kind=kind)
        unit.finished, unit.located = birth.finished, birth.loop
        self.world.add_unit(birth.unit, unit)
        self._newborn = [*(other for other in self._newborn if other.born == birth.loop), unit]
        if birth.finished and birth.loop:
            self._rally(unit)
        elif birth.finished:  # At the start, a unit may be listed before the minerals are.
            self.world.after(0, functools.partial(self._rally, unit))
        else:
            self.world.halt(unit)

    def _rally(self, unit: Unit) -> None:
        world = self.world
        if not unit.alive or unit.plan:
            return
        producers = world.structures(unit.player, catalogue.PRODUCERS)
        producer = world.nearest(producers, unit.at, within=_PRODUCER_RADIUS)
        tasks = _rally_of(producer, unit) if producer else []
        if tasks:
            self._follow(unit, tasks)
        elif unit.type in catalogue.WORKERS:
            world.gather(unit, unit.at)
        else:
            world.assign(
                unit, Task(unit.at + crowd_offset(unit.id % _RALLY_CROWD), aggressive=True)
            )

    def _follow(self, unit: Unit, tasks: list[Task]) -> None:
        for i, task in enumerate(tasks):
            spot = task.at + crowd_offset(unit.id % _RALLY_CROWD)
            self.world.assign(unit, task._replace(at=spot), queued=i > 0)

    def _start_building(self, building: Thing) -> None:
        """A worker stands wherever a building starts, and a drone turns into it."""
        world = self.world
        workers = orders.free_workers(world.units_of(building.player))
        sent = [
            worker
            for worker in workers
            if not world.fleet.mining[worker.slot]
            and any(_same_spot(task.at, building.at) for task in worker.plan)
        ]
        builder = world.nearest(sent or workers, building.at)
        if builder is None:
            return
        if builder.type == "drone":
            world.enter(builder, building)
        elif abs(world.place(builder) - building.at) > _BUILDING_RANGE:
            world.correct(builder, building.at)

    def _cast_shade(self, birth: events.Birth) -> None:
        world = self.world
        taken = set(self._shades.values())
        adepts = [u for u in world.units_of(birth.player) if u.type == "adept" and u not in taken]
        if (adept := world.nearest(adepts, birth.at)) and not adept.inside:
            self._shades[birth.unit] = adept
            world.correct(adept, birth.at)

    def _complete(self, tag: int) -> None:
        if unit := self.world.units.get(tag):
            unit.finished = True
            self.world.update_speed(unit)
        elif (building := self.world.things.get(tag)) and building.passengers:
            # The drone that became it dies in this loop. If ours does not, we guessed wrong.
            self.world.after(1, functools.partial(self._release_drones, building))

    def _release_drones(self, building: Thing) -> None:
        for drone in [unit for unit in building.passengers if unit.type == "drone"]:
            self.world.leave(drone, building.at)
            self.world.gather(drone, building.at)

    def _type_change(self, change: events.TypeChange) -> None:
        world = self.world
        if unit := world.units.get(change.unit):
            if kind := catalogue.kind_of(change.type):
                if unit.kind.speed and not kind.speed:
                    world.halt(unit)
                unit.type, unit.kind = change.type, kind
                world.refresh(unit)
        elif thing := world.things.get(change.unit):
            thing.type = change.type

    def _death(self, death: events.Death) -> None:
        world = self.world
        if thing := world.things.get(death.unit):
            if thing.type == "larva" and thing.rally:  # An egg with its own orders has hatched.
                for unit in self._newborn:
                    if unit.alive and unit.born == death.loop and _same_spot(unit.at, death.at):
                        self._follow(unit, thing.rally)
            adept = self._shades.pop(death.unit, None)
            if adept and adept.alive and death.loop - thing.born >= _SHADE_LOOPS:
                world.jump(adept, death.at)
                world.halt(adept)
        elif death.killer:  # Its squad was probably near.
            evidence.locate(world, {death.unit: death.at})
        evidence.locate_killer(world, death.killer, death.at)
        world.remove(death.unit)


def _rally_of(producer: Thing, unit: Unit) -> list[Task]:
    if unit.type in ("mule", "queen"):
        return []
    if unit.type == "drone" or (unit.type in catalogue.WORKERS and producer.worker_rally):
        return producer.worker_rally
    return producer.rally


def _same_spot(a: complex, b: complex) -> bool:
    return abs(a - b) < _AT_SAME_SPOT
