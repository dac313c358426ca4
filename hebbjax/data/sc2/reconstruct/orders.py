"""What an order makes its units do."""

import functools

from hebbjax.data.sc2 import catalogue
from hebbjax.data.sc2.reconstruct.world import Task, Thing, Unit, World, beside, crowd_offset
from hebbjax.data.sc2.replay.events import RIGHT_CLICK, Order

_MOVES = frozenset({RIGHT_CLICK, "Move", "BattlecruiserMove", "Gather", "SCVRepair"})
_ATTACKS = frozenset({"Attack", "BattlecruiserAttack", "ScanMove", "Patrol"})
_HOLDS = frozenset({"HoldPosition", "HoldPos"})  # The second is the Battlecruiser's.
_STOPS = _HOLDS | {"Stop", "BattlecruiserStop"}
_BLINKS = frozenset({"Blink", "DarkTemplarBlink"})
_BLINK_RANGE = 8.0
_TACTICAL_JUMP_LOOPS = 112
_RECALL_LOOPS = 80
_RECALL_RADIUS = 5.0
_PICKUP_RANGE = 6.0
_BESIDE_HATCHERY = -3j
_CROWD = 0.6  # The radius of a crowd of n units is this times the root of n.
_BOOSTS = {  # Who is sped up, by what factor, and for how many loops.
    "UseStimpack": (catalogue.STIM_USERS, 1.5, 240),
    "MedivacSpeedBoost": (frozenset({"medivac"}), 1.7, 128),
}


def obey(world: World, order: Order) -> None:
    """Gives the order to the units that can follow it. Most other abilities move nobody."""
    ability, at = order.ability, order.at
    units = [unit for tag in order.units if (unit := world.units.get(tag))]
    units = [unit for unit in units if unit.player == order.player]
    if at is None:
        _obey_in_place(world, order, units)
    elif not units:
        _obey_structures(world, order, at)
    elif ability in _MOVES or ability in _ATTACKS:
        _march(world, order, units, at)
        if len(units) < len(order.units):  # Eggs are often selected with the army.
            _obey_structures(world, order, at)
    elif ability.startswith("Build"):
        if builder := world.nearest(free_workers(units), at):
            world.assign(builder, Task(at), order.queued)
    elif ability in _BLINKS:
        _blink(world, order, units, at)
    elif ability == "Hyperjump":
        cruisers = _of_type(units, "battlecruiser")
        for cruiser in cruisers:
            world.halt(cruiser)
        world.after(_TACTICAL_JUMP_LOOPS, functools.partial(_teleport, world, cruisers, at))
    elif ability.startswith(("UnloadTarget", "UnloadAt")):
        for transport in units:
            if transport.passengers and order.target:  # A click on itself unloads on the move.
                world.unload(transport)
            elif transport.passengers:
                world.assign(transport, Task(at, on_arrival=world.unload), order.queued)
    elif ability.startswith("LoadTarget"):
        _pick_up(world, units, world.find(order.target))
    elif "MassRecall" in ability:
        for ship in _of_type(units, "mothership"):
            _recall(world, order.player, at, world.place(ship))
    elif ability == "SpawnLarva" and (queen := world.nearest(_of_type(units, "queen"), at)):
        world.assign(queen, Task(at + _BESIDE_HATCHERY), order.queued)


def free_workers(units: list[Unit]) -> list[Unit]:
    """The workers that are not inside anything."""
    return [unit for unit in units if unit.type in catalogue.WORKERS and not unit.inside]


def _of_type(units: list[Unit], name: str) -> list[Unit]:
    return [unit for unit in units if unit.type == name]


def _obey_in_place(world: World, order: Order, units: list[Unit]) -> None:
    if order.ability in _STOPS and not order.queued:
        for unit in units:
            if not unit.inside:
                world.halt(unit, aggressive=order.ability not in _HOLDS)
    elif order.ability in _BOOSTS:
        types, factor, loops = _BOOSTS[order.ability]
        boosted = [unit for unit in units if unit.type in types and unit.boost == 1]
        _boost(world, boosted, factor)
        world.after(loops, functools.partial(_boost, world, boosted, 1.0))
    elif order.ability.startswith("UnloadAll"):
        for container in filter(None, map(world.find, order.units)):
            if container.type in catalogue.NYDUS_MOUTHS:
                _empty_nydus(world, container)
            else:
                world.unload(container)


def _boost(world: World, units: list[Unit], factor: float) -> None:
    for unit in units:
        if unit.alive:
            unit.boost = factor
            world.update_speed(unit)


def _obey_structures(world: World, order: Order, at: complex) -> None:
    structures = [thing for tag in order.units if (thing := world.things.get(tag))]
    if order.ability == RIGHT_CLICK or "Rally" in order.ability:
        target = world.find(order.target)
        task = Task(at, target)
        on_resource = target is not None and catalogue.is_resource(target.type)
        for_workers = on_resource or order.ability == "SetWorkerRally"
        for structure in structures:
            # A hatchery has a second rally point for its drones.
            if for_workers and structure.type in catalogue.TOWN_HALLS:
                structure.worker_rally = [task]
            else:
                structure.rally = [*structure.rally, task] if order.queued else [task]
                if structure.type not in catalogue.HATCHERIES:
                    structure.worker_rally = []
    elif order.ability.startswith("Land"):
        if flying := [structure for structure in structures if structure.type.endswith("flying")]:
            flying[0].at = at
    elif "MassRecall" in order.ability and structures:
        _recall(world, order.player, at, structures[0].at)


def _march(world: World, order: Order, units: list[Unit], at: complex) -> None:
    target = world.find(order.target)
    hostile = target is not None and target.player not in (0, order.player)
    aggressive = hostile or order.ability in _ATTACKS
    if target is not None and not hostile and order.ability == RIGHT_CLICK:
        _pick_up(world, [unit for unit in units if unit is not target], target)
    if aggressive:
        world.look_for_fights()
    board = functools.partial(_board, world, target) if target and _seats(target) else None
    for unit, offset in zip(units, _formation(world, units), strict=True):
        if unit is target:
            continue
        if unit.inside:  # Passengers cannot be selected, so it has got out.
            _emerge(world, unit, unit.inside, at)
        unit.squad = units
        if board and not aggressive and not unit.kind.flies:
            task = Task(at, target, on_arrival=board)
        else:
            task = Task(at + offset, target, aggressive)
        world.assign(unit, task, order.queued)


def _formation(world: World, units: list[Unit]) -> list[complex]:
    """Where each unit stands relative to the ordered point: as now, but drawn into one crowd."""
    if len(units) == 1:
        return [0j]
    places = [world.place(unit) for unit in units]
    centre = sum(places) / len(places)
    radius = _CROWD * len(units) ** 0.5
    offsets: list[complex] = []
    for i, place in enumerate(places):
        fits = abs(place - centre) <= radius and place - centre not in offsets
        offsets.append(place - centre if fits else crowd_offset(i))
    return offsets


def _blink(world: World, order: Order, units: list[Unit], at: complex) -> None:
    if order.queued:
        return
    for i, unit in enumerate(units):
        if unit.type in catalogue.BLINKERS and not unit.inside:
            way = at + crowd_offset(i) - world.place(unit)
            hop = way * _BLINK_RANGE / max(abs(way), _BLINK_RANGE)
            world.fleet.recorded[unit.slot] += hop  # A correction under way stays gradual.
            world.correct(unit, world.place(unit) + hop)
            world.halt(unit)


def _recall(world: World, player: int, source: complex, destination: complex) -> None:
    units = [u for u in world.units_of(player) if abs(world.place(u) - source) < _RECALL_RADIUS]
    world.after(_RECALL_LOOPS, functools.partial(_teleport, world, units, destination))


def _teleport(world: World, units: list[Unit], at: complex) -> None:
    for i, unit in enumerate(units):
        if unit.alive and not unit.inside:
            world.jump(unit, at + crowd_offset(i))
            world.halt(unit)


def _seats(container: Thing) -> float:
    """How many more units fit in."""
    if container.type in catalogue.NYDUS_MOUTHS:
        return float("inf")
    return max(catalogue.SEATS.get(container.type, 0) - len(container.passengers), 0)


def _board(world: World, container: Thing, unit: Unit) -> None:
    if _seats(container) and not unit.kind.flies:
        world.enter(unit, container)


def _pick_up(world: World, units: list[Unit], passenger: Thing | None) -> None:
    """A transport that is ordered onto a friend on its own loads it."""
    if isinstance(passenger, Unit) and all(unit.type in catalogue.SEATS for unit in units):
        at = world.place(passenger)
        if transport := world.nearest(filter(_seats, units), at, within=_PICKUP_RANGE):
            _board(world, transport, passenger)


def _emerge(world: World, unit: Unit, container: Thing, heading_for: complex) -> None:
    if container.type in catalogue.NYDUS_MOUTHS:
        mouths = world.structures(unit.player, catalogue.NYDUS_MOUTHS)
        container = world.nearest(mouths, heading_for) or container
    world.leave(unit, world.place(container) + beside(unit))


def _empty_nydus(world: World, mouth: Thing) -> None:
    units = world.units_of(mouth.player)
    travellers = [u for u in units if u.inside and u.inside.type in catalogue.NYDUS_MOUTHS]
    for i, unit in enumerate(travellers):
        world.leave(unit, mouth.at + crowd_offset(i + 4))
        for task in mouth.rally:
            world.assign(unit, task._replace(at=task.at + crowd_offset(i)), queued=True)
