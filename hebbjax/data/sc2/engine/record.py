"""Stepping the game through a replay, and collecting the units that it shows."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Int, Shaped

from hebbjax.data import ragged
from hebbjax.data.recording import MAP_CELLS, Recording, offsets_of
from hebbjax.data.sc2 import catalogue
from hebbjax.data.sc2.engine import launcher
from hebbjax.data.sc2.engine.protocol import import_messages, import_pysc2
from hebbjax.data.sc2.reconstruct import frame_loops
from hebbjax.data.sc2.replay import ReplayHeader, read_header
from hebbjax.data.sc2.replay.events import LOOPS_PER_SECOND
from hebbjax.errors import InputError

if TYPE_CHECKING:  # These can be imported only through `protocol`.
    from pysc2.lib.remote_controller import RemoteController
    from s2clientprotocol.sc2api_pb2 import Observation

_OBSERVER = 0  # A player would not see the other's burrowed units, even with the fog off.
_PLAYERS = range(1, 15)  # The other owners are the map's neutral and hostile sides.
# A file goes on after the result for as long as whoever saved it stays in the game.
_MIN_SHARE_PLAYED = 0.9
_LINGERING_LOOPS = 30 * LOOPS_PER_SECOND
_ROW = np.dtype([("id", np.int64), ("owner", np.int8), ("type", np.int32), ("xy", np.float32, 2)])


def play(path: str | Path, spacing: float = 0.2) -> Recording:
    """Records every player's mobile units each `spacing` seconds, of the types in `catalogue`.

    Frame k shows game loop `round(22.4 * spacing * k)`. Ids are the game's unit tags.

    Raises:
        InputError: If the file is no replay, if its build or map is missing, or if the game fails
            or ends long before the replay does. The message leaves out the path.
    """
    path = Path(path)
    header = read_header(path)
    loops = frame_loops(header.loops, spacing)
    with launcher.launch(header) as controller:
        _start_replay(controller, path.read_bytes(), header)
        size = controller.game_info().start_raw.map_size
        type_names = {
            number: catalogue.recorded_name(unit.name.lower())
            for number, unit in controller.data().unit_stats.items()
            if catalogue.kind_of(unit.name.lower())
        }
        frames = {
            tick: _units(observation, type_names)
            for tick, observation in _observations(controller, loops)
        }
    if not any(len(frame) for frame in frames.values()):
        raise InputError("the game showed no units")
    rows = np.concatenate(list(frames.values()))
    types, names = ragged.sort_names(rows["type"], type_names)
    return Recording(
        points=rows["xy"],
        offsets=offsets_of(np.array([len(frame) for frame in frames.values()])),
        ticks=np.array(list(frames)),
        spacing=spacing,
        bounds=np.array([[0, 0], [size.x, size.y]]),
        origin="engine",
        name=path.stem,
        unit=MAP_CELLS,
        ids=rows["id"],
        owners=rows["owner"],
        types=types,
        type_names=names,
    )


def _start_replay(controller: RemoteController, replay: bytes, header: ReplayHeader) -> None:
    api = import_messages("sc2api")
    request = api.RequestStartReplay(
        replay_data=replay,
        observed_player_id=_OBSERVER,
        disable_fog=True,  # Asked of `observe` alone, it would leave enemies marked as hidden.
        options=api.InterfaceOptions(raw=True, show_cloaked=True, show_burrowed_shadows=True),
    )
    try:
        map_path = controller.replay_info(replay).local_map_path
        # The replay names the path, so it must not make us read any other kind of file.
        if map_path.lower().endswith(".sc2map"):
            request.map_data = _read_map(map_path, header)
        controller.start_replay(request)
    except import_pysc2("lib.remote_controller").RequestError as error:
        # A missing map is the usual cause, but it has no error code of its own.
        raise InputError(
            f"the game could not open it, or its map {header.map_name!r} in"
            f" {launcher.game_folder() / 'Battle.net'}: {error.res.error_details or error}"
        ) from error


def _read_map(map_path: str, header: ReplayHeader) -> bytes:
    """Looks where the game does: at the stored path, and then for its file name in `Maps`."""
    folder = launcher.game_folder() / "Maps"
    stored = PureWindowsPath(map_path)  # It understands both kinds of slash.
    for path in (folder / stored.as_posix(), folder / stored.name):
        if path.is_file():
            return path.read_bytes()
    found = sum(file.suffix.lower() == ".sc2map" for file in folder.rglob("*"))
    raise InputError(
        f"it needs the map {header.map_name!r} as {stored.name}, which is not at {map_path} or"
        f" directly in {folder} ({found} maps there and in its subfolders)"
    )


def _observations(
    controller: RemoteController, loops: Int[np.ndarray, " frames"]
) -> Iterator[tuple[int, Observation]]:
    """Each index into `loops` with its observation, until the game ends.

    Raises:
        InputError: If it ends long before the last of `loops`, as when playback goes out of sync.
    """
    loop = 0
    for tick, target in enumerate(loops.tolist()):
        if target > loop:
            controller.step(target - loop)
        response = controller.observe()
        loop = response.observation.game_loop
        if loop == target:  # The last step stops short where the game ends.
            yield tick, response.observation
        if response.player_result or controller.status_ended:
            break
    length = int(loops[-1])
    if loop < min(_MIN_SHARE_PLAYED * length, length - _LINGERING_LOOPS):
        raise InputError(
            f"the game stopped playing it after {loop / LOOPS_PER_SECOND:.0f} s"
            f" of {length / LOOPS_PER_SECOND:.0f} s"
        )


def _units(observation: Observation, type_names: dict[int, str]) -> Shaped[np.ndarray, " units"]:
    """One `_ROW` for each of the players' units that is really there, sorted by id."""
    raw = import_messages("raw")
    # `Hidden` is an undetected cloaked unit. Snapshots and placeholders are memories and plans.
    really_there = (raw.Visible, raw.Hidden)
    rows = [
        (unit.tag, unit.owner, unit.unit_type, (unit.pos.x, unit.pos.y))
        for unit in observation.raw_data.units
        if unit.owner in _PLAYERS  # To the observer, every unit's alliance may be neutral.
        and unit.unit_type in type_names
        and unit.display_type in really_there
        and not unit.is_blip
    ]
    return np.array(sorted(rows), _ROW)
