"""Corrects the estimates with what events give away about where units are."""

from collections.abc import Mapping

from hebbjax.data.sc2.reconstruct.world import Unit, World

_SQUAD_RADIUS = 4.0  # Units estimated this close to one that is located share its error.
_SQUAD_SHARE = 0.7  # How much of it.
_TRUSTED_LOOPS = 24  # A unit located this lately learns nothing from its squad.
_KILL_MARGIN = 1.5  # Cells beyond its reach from which a unit may have killed.


def locate(world: World, places: Mapping[int, complex]) -> None:
    """Puts units at known places, and moves their squad mates by the same error."""
    # By squad: its members, and the old estimate and the error of each that was located.
    errors: dict[int, tuple[list[Unit], list[tuple[complex, complex]]]] = {}
    for tag, at in places.items():
        if (unit := world.units.get(tag)) is None:
            continue
        unit.located = world.loop
        if unit.inside:
            continue
        guess = world.place(unit)
        errors.setdefault(id(unit.squad), (unit.squad, []))[1].append((guess, at - guess))
        world.correct(unit, at)
    for squad, known in errors.values():
        for mate in squad:
            if mate.alive and mate.squad is squad and not mate.inside:
                _share_error(world, mate, known)


def _share_error(world: World, mate: Unit, known: list[tuple[complex, complex]]) -> None:
    if world.loop - mate.located < _TRUSTED_LOOPS or not mate.kind.speed:
        return
    at = world.place(mate)
    errors = [error for guess, error in known if abs(guess - at) < _SQUAD_RADIUS]
    if errors:
        world.correct(mate, at + _SQUAD_SHARE * sum(errors) / len(errors))


def locate_killer(world: World, tag: int, victim_at: complex) -> None:
    """A unit that has just killed is within reach of its victim."""
    if (killer := world.units.get(tag)) is None or killer.inside:
        return
    way = world.place(killer) - victim_at
    reach = killer.kind.reach + _KILL_MARGIN
    if abs(way) > reach:
        locate(world, {tag: victim_at + way * reach / abs(way)})
