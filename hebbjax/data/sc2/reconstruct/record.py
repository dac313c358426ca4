"""Stepping a `World` through a replay's events, and collecting a frame at each tick."""

import collections
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Int

from hebbjax.data import checks, ragged
from hebbjax.data.recording import MAP_CELLS, Recording, offsets_of
from hebbjax.data.sc2 import catalogue
from hebbjax.data.sc2.reconstruct.playback import Playback
from hebbjax.data.sc2.reconstruct.world import World
from hebbjax.data.sc2.replay import Replay, ReplayHeader, events, read_events, read_header
from hebbjax.errors import InputError

STEP_SECONDS = 0.2
"""The longest that a unit moves in one straight line, however far apart the frames are."""

MAX_ALIVE = 10_000
"""The limit on units, structures and resources at once. Fights compare all pairs of enemies."""

_MAP_SLACK = 2  # Old builds give places to the nearest two cells.
_STEPS_PER_CELL = 64  # Positions on a binary grid are exact in float32, and compress well.


def reconstruct(path: str | Path, spacing: float = 0.2) -> Recording:
    """Estimates where both players' mobile units are every `spacing` seconds.

    Args:
        path: A `.SC2Replay` file.
        spacing: Seconds between frames.

    Returns:
        A recording with ids, owners and types, in map cells.

    Raises:
        InputError: If the file cannot be read, is not a 1v1 or needs the game. The message leaves
            out the path.

    Examples:
        >>> from hebbjax.data.sc2.reconstruct import reconstruct
        >>> reconstruct("game.SC2Replay", spacing=1.0).origin
        'reconstructed'
    """
    _check_players(read_header(path))
    return play_back(read_events(path), spacing, name=Path(path).stem)


def play_back(replay: Replay, spacing: float = 0.2, name: str = "replay") -> Recording:
    """Like `reconstruct`, from events in memory. A frame uses no event later than itself."""
    header = replay.header
    _check_players(header)
    _check_on_map(replay)
    _check_population(replay)
    loops = frame_loops(header.loops, spacing)
    places, labels = [], []
    revision, rows = -1, 0
    for world in _worlds(replay, loops):
        if world.revision != revision:
            revision = world.revision
            roster = world.fleet.roster()
        rows += roster.shape[1]
        if rows > checks.MAX_ROWS:
            raise InputError(f"it gives over the limit of {checks.MAX_ROWS:,} points in all")
        places.append(world.fleet.recorded[roster[0]])
        labels.append(roster[1:])
    points = np.concatenate(places).view(float).reshape(-1, 2)
    ids, owners, types = np.concatenate(labels, axis=1)
    types, type_names = ragged.sort_names(types, list(world.type_codes))
    bounds = np.array([(0, 0), header.map_size], float)
    return Recording(
        points=np.clip(np.round(points * _STEPS_PER_CELL) / _STEPS_PER_CELL, *bounds),
        offsets=offsets_of(np.array([len(frame) for frame in places])),
        ticks=np.arange(len(loops)),
        spacing=spacing,
        bounds=bounds,
        origin="reconstructed",
        name=name,
        unit=MAP_CELLS,
        ids=ids,
        owners=owners,
        types=types,
        type_names=type_names,
    )


def frame_loops(length: int, spacing: float) -> Int[np.ndarray, " frames"]:
    """The game loop of each frame of a game that is `length` loops long."""
    checks.check_spacing(spacing)
    loops_per_frame = events.LOOPS_PER_SECOND * spacing
    if loops_per_frame < 1:
        raise InputError(f"spacing must be at least one game loop (0.045 s), not {spacing}")
    loops = np.round(loops_per_frame * np.arange(length // loops_per_frame + 2))
    return loops[loops <= length].astype(int)


def _worlds(replay: Replay, loops: Int[np.ndarray, " frames"]) -> Iterator[World]:
    """The world at each of `loops`. It is one object, which changes between them."""
    playback = Playback()
    pending = collections.deque(replay.events)
    frames = set(loops.tolist())
    for loop in np.union1d(loops, frame_loops(loops[-1], STEP_SECONDS)).tolist():
        playback.world.advance(loop)
        while pending and pending[0].loop <= loop:
            playback.apply(pending.popleft())
        if loop in frames:
            yield playback.world


def _check_players(header: ReplayHeader) -> None:
    if not header.is_1v1:
        raise InputError(
            f"it is not a 1v1 ({len(header.races)} players), and only those can be reconstructed"
        )


def _check_population(replay: Replay) -> None:
    alive: set[int] = set()
    for event in replay.events:
        if isinstance(event, events.Death):
            alive.discard(event.unit)
        elif isinstance(event, events.Birth):
            alive.add(event.unit)
            if len(alive) > MAX_ALIVE:
                raise InputError(f"it has over the limit of {MAX_ALIVE:,} objects at once")


def _check_on_map(replay: Replay) -> None:
    """Catches a build whose coordinates the parser scales wrongly."""
    width, height = replay.header.map_size
    for event in replay.events:
        if isinstance(event, events.Birth) and catalogue.kind_of(event.type):
            places = [event.at]
        elif isinstance(event, events.Fixes):
            places = list(event.places.values())
        else:
            continue
        for at in places:
            if not (0 <= at.real <= width + _MAP_SLACK and 0 <= at.imag <= height + _MAP_SLACK):
                raise InputError(
                    f"it has a unit at ({at.real:g}, {at.imag:g}), off its {width} by {height} map,"
                    f" so build {replay.header.base_build} is not decoded correctly"
                )
