"""How each type of unit moves and fights, by the lower-case names in tracker events.

Base speeds and ranges are those of patch 4.10. Neither route records a type that is not listed.
A change to what is recorded needs a new `output_folder.REVISION`.
"""

import re
from typing import NamedTuple

_LOOPS_PER_NORMAL_SECOND = 16  # The game's editor gives speeds at the Normal game speed.


class Kind(NamedTuple):
    """A type of mobile unit.

    Attributes:
        speed: Cells per game loop, without upgrades. 0 for a form that cannot move.
        reach: The range in cells at which it stops to fight, or 0 if it never does.
        flies: Whether it ignores the ground.
        on_creep: The factor on its speed on creep.
    """

    speed: float
    reach: float
    flies: bool
    on_creep: float


def _kinds(flies: bool, on_creep: float, **figures: tuple[float, float]) -> dict[str, Kind]:
    return {
        name: Kind(speed / _LOOPS_PER_NORMAL_SECOND, reach, flies, on_creep)
        for name, (speed, reach) in figures.items()
    }


# fmt: off
KINDS = {
    **_kinds(
        flies=False, on_creep=1.0,
        scv=(2.81, 1), mule=(2.81, 0), marine=(2.25, 5), marauder=(2.25, 6), reaper=(3.75, 5),
        ghost=(2.81, 6), hellion=(4.25, 5), helliontank=(2.25, 2), widowmine=(2.81, 5),
        cyclone=(3.38, 5), siegetank=(2.25, 7), siegetanksieged=(0, 13), thor=(1.88, 7),
        thorap=(1.88, 7), vikingassault=(2.25, 6),
        probe=(2.81, 1), zealot=(2.25, 1), stalker=(2.95, 6), sentry=(2.25, 5), adept=(2.5, 4),
        hightemplar=(1.88, 6), darktemplar=(2.81, 1), archon=(2.81, 3), immortal=(2.25, 6),
        colossus=(2.25, 7), disruptor=(2.25, 8),
        drone=(2.81, 1), broodling=(3.84, 1), changeling=(2.25, 0), changelingmarine=(2.25, 0),
        changelingmarineshield=(2.25, 0), changelingzealot=(2.25, 0),
        changelingzergling=(2.95, 0), changelingzerglingwings=(2.95, 0),
        banelingcocoon=(0, 0), ravagercocoon=(0, 0), lurkermpegg=(0, 0),
        infestedterransegg=(0, 0),
    ),
    **_kinds(
        flies=False, on_creep=1.3,
        zergling=(2.95, 1), baneling=(2.5, 1), roach=(2.25, 4), ravager=(2.75, 6),
        hydralisk=(2.25, 5), lurkermp=(2.95, 8), infestor=(2.25, 8), infestorterran=(0.94, 5),
        infestorburrowed=(2.0, 8), roachburrowed=(2.25, 4), swarmhostmp=(2.25, 0),
        ultralisk=(2.95, 1),
    ),
    **_kinds(flies=False, on_creep=1.4, locustmp=(1.88, 3)),
    **_kinds(flies=False, on_creep=2.67, queen=(0.94, 5)),
    **_kinds(
        flies=True, on_creep=1.0,
        medivac=(2.5, 4), vikingfighter=(2.75, 9), liberator=(3.38, 5), liberatorag=(0, 10),
        banshee=(2.75, 6), raven=(2.75, 7), battlecruiser=(1.88, 6),
        observer=(2.15, 0), observersiegemode=(0, 0), warpprism=(2.95, 0),
        warpprismphasing=(0, 0), phoenix=(4.25, 5), voidray=(2.5, 6), oracle=(4.0, 4),
        tempest=(2.25, 10), carrier=(1.88, 8), mothership=(1.88, 7), mothershipcore=(1.88, 5),
        overlord=(0.64, 0), overlordtransport=(0.64, 0), overseer=(1.88, 0),
        overseersiegemode=(0, 0), mutalisk=(4.0, 3), corruptor=(3.38, 6), broodlord=(1.41, 10),
        viper=(2.95, 8), locustmpflying=(1.88, 3),
        overlordcocoon=(0, 0), transportoverlordcocoon=(0, 0), broodlordcocoon=(0, 0),
    ),
}

SPEED_UPGRADES = {
    "zerglingmovementspeed": {"zergling": 1.6},
    "centrificalhooks": {"baneling": 1.18},
    "glialreconstitution": {"roach": 1.33},
    "diggingclaws": {"lurkermp": 1.1},
    "evolvemuscularaugments": {"hydralisk": 1.25},
    "hydraliskspeed": {"hydralisk": 1.25},  # Two older names of Muscular Augments.
    "hydraliskspeedupgrade": {"hydralisk": 1.25},
    "anabolicsynthesis": {"ultralisk": 1.2},
    "overlordspeed": {"overlord": 2.9, "overlordtransport": 2.9, "overseer": 1.8},
    "charge": {"zealot": 1.5},
    "graviticdrive": {"warpprism": 1.3},
    "observergraviticbooster": {"observer": 2.0},
    "voidrayspeedupgrade": {"voidray": 1.33},
    "bansheespeed": {"banshee": 1.36},
    "medivacincreasespeedboost": {"medivac": 1.18},
}
"""The factor that each upgrade puts on the speed of each type."""
# fmt: on

UPGRADED_OFF_CREEP_ONLY = frozenset({"hydralisk", "ultralisk"})
WORKERS = frozenset({"scv", "probe", "drone", "mule"})
BLINKERS = frozenset({"stalker", "darktemplar"})
STIM_USERS = frozenset({"marine", "marauder"})
SEATS = {"bunker": 4, "medivac": 8, "warpprism": 4, "warpprismphasing": 4, "overlordtransport": 8}
"""How many of its usual passengers each type holds."""
HATCHERIES = frozenset({"hatchery", "lair", "hive"})
TOWN_HALLS = HATCHERIES | {"commandcenter", "orbitalcommand", "planetaryfortress", "nexus"}
_ARMY_PRODUCERS = {"barracks", "factory", "starport", "gateway", "roboticsfacility", "stargate"}
PRODUCERS = TOWN_HALLS | _ARMY_PRODUCERS
NYDUS_MOUTHS = frozenset({"nydusnetwork", "nyduscanal"})
CREEP_SOURCES = HATCHERIES | {"creeptumor", "creeptumorburrowed", "creeptumorqueen"}
SHADE = "adeptphaseshift"
BUILT_WITHOUT_WORKERS = re.compile("creeptumor|nyduscanal|techlab|reactor|stasistrap|autoturret")
"""Found in the names of structures that start unfinished, but are not started by a worker."""

_ALIASES = {"ghostalternate": "ghost", "ghostnova": "ghost"}  # Skins with types of their own.


def recorded_name(name: str) -> str:
    return _ALIASES.get(name, name)


def kind_of(name: str) -> Kind | None:
    """None for what is not recorded: a structure, a larva, an interceptor, a spell's effect."""
    name = recorded_name(name)
    if name in KINDS:
        return KINDS[name]
    # A burrowed form that has no entry of its own cannot move.
    above_ground = KINDS.get(name.replace("burrowed", ""))
    return None if above_ground is None else above_ground._replace(speed=0.0)


def is_mineral(name: str) -> bool:
    return "mineralfield" in name


def is_resource(name: str) -> bool:
    return is_mineral(name) or name.startswith(("refinery", "assimilator", "extractor"))
