"""Finding and starting the build of the game that a replay needs, through pysc2."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hebbjax.data.sc2.engine.protocol import import_pysc2
from hebbjax.data.sc2.replay import ReplayHeader
from hebbjax.errors import InputError

if TYPE_CHECKING:  # These can be imported only through `protocol`.
    from pysc2.lib.remote_controller import RemoteController
    from pysc2.run_configs.lib import Version

_HOST = "127.0.0.1"  # The game's API has no authentication.
_FIRST_VERSION_WITH_API = "3.16.1"


def game_folder() -> Path:
    """Where pysc2 looks for the game: `SC2PATH`, or else the platform's usual place."""
    # Only a run config knows the folder. Given a complete version, one needs no installed game.
    run_configs = import_pysc2("run_configs")
    version = run_configs.lib.VERSIONS[_FIRST_VERSION_WITH_API]._replace(binary="any")
    return Path(run_configs.get(version=version).data_dir)


def installed_builds() -> list[int]:
    """The base builds in the game's folder. Raises `InputError` if there is none."""
    folder = game_folder()
    numbers = [path.name.removeprefix("Base") for path in folder.glob("Versions/Base*")]
    builds = sorted(int(number) for number in numbers if number.isdecimal())
    if not builds:
        raise InputError(f"there is no StarCraft II in {folder} (SC2PATH says where to look)")
    return builds


@contextlib.contextmanager
def launch(header: ReplayHeader) -> Iterator[RemoteController]:
    """Runs the replay's own version of the game, and yields its controller.

    Raises:
        InputError: If that version is missing, or if the game fails.
    """
    run_configs, remote = import_pysc2("run_configs"), import_pysc2("lib.remote_controller")
    config = run_configs.get(version=_version(header))
    # websocket-client would send even a loopback connection to `http_proxy`.
    exempt = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    if _HOST not in exempt and exempt != "*":
        os.environ["no_proxy"] = f"{exempt},{_HOST}".lstrip(",")
    try:
        process = config.start(want_rgb=False, host=_HOST)
    except (
        run_configs.sc_process.SC2LaunchError,
        remote.ConnectError,
        remote.protocol.ConnectionError,
        RuntimeError,  # The binary is not executable.
    ) as error:
        raise InputError(f"the game did not start: {error}") from error
    try:
        with process as controller:
            yield controller
    except (remote.protocol.ConnectionError, remote.protocol.ProtocolError) as error:
        raise InputError(f"the game failed: {' '.join(str(error).split())}") from error


def _version(header: ReplayHeader) -> Version:
    lib = import_pysc2("run_configs.lib")
    if header.base_build < lib.VERSIONS[_FIRST_VERSION_WITH_API].build_version:
        raise InputError(
            f"it is from version {header.version}, and the game can be recorded only"
            f" from {_FIRST_VERSION_WITH_API} on"
        )
    needs = f"it needs StarCraft II {header.version} (Versions/Base{header.base_build})"
    try:
        builds = installed_builds()
    except InputError as error:
        raise InputError(f"{needs}, but {error}") from error
    if header.base_build not in builds:
        found = ", ".join(f"Base{build}" for build in builds)
        raise InputError(f"{needs}, but {game_folder()} has only {found}")
    release = ".".join(header.version.split(".")[:3])
    listed = lib.VERSIONS.get(release)  # Files before 4.1 do not hold their data version.
    data_version = header.data_version or (listed and listed.data_version)
    if not data_version:
        raise InputError(f"{needs}, but neither the file nor pysc2 knows its data version")
    # With every field set, pysc2 does not consult its own table, which ends at 5.0.9.
    return lib.Version(release, header.base_build, data_version, binary="any")
