"""Fetching the public data sets, and converting them to recordings."""

import gzip
import logging
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

import pooch
from tqdm import tqdm

from hebbjax.data import storage
from hebbjax.data.public import manifest
from hebbjax.data.public.manifest import PublicFile
from hebbjax.data.sc2.extract import extract
from hebbjax.data.sources import read_recording
from hebbjax.data.tables.columns import TableOptions
from hebbjax.errors import InputError
from hebbjax.files import atomic_path

GITHUB = "https://raw.githubusercontent.com"
DEFAULT_SETS = ("games", "pedestrians")

_logger = logging.getLogger(__name__)
_RECORDINGS = "recordings"
_ETH_UCY = TableOptions(columns="frame,id,x,y", spacing=0.4)
_GAME_NAMES = {"match_4745725_game_state": "tvt", "match_4745722_game_state": "tvp"}


def download(out: str | Path, sets: Sequence[str] = DEFAULT_SETS, *, mirror: str = GITHUB) -> None:
    """Puts the originals of `sets` in `out`, and their recordings in `out/recordings/<set>`.

    Args:
        out: Is created if need be. A file there with the right hash is not fetched again.
        sets: Names from `manifest.SETS`, or "all".
        mirror: Serves each file at `OWNER/REPOSITORY/COMMIT/PATH`.

    Raises:
        InputError: If a set could not be completed. The other sets are tried first.
    """
    sets = list(manifest.SETS) if "all" in sets else sets
    if not sets or not set(sets) <= set(manifest.SETS):
        raise InputError(
            f"sets must be among {', '.join(manifest.SETS)} and all, not {','.join(sets)!r}"
        )
    if urllib.parse.urlsplit(mirror).scheme not in ("http", "https"):
        raise InputError(f"mirror must start with http:// or https://, unlike {mirror!r}")
    out = Path(out).expanduser()
    pooch.get_logger().setLevel("WARNING")  # It narrates every file.
    failures = []
    for name in dict.fromkeys(sets):
        files = manifest.files_of(name)
        _logger.info(f"{name}: {manifest.SETS[name]}")
        for source in dict.fromkeys(file.source for file in files):
            address = f"https://github.com/{source.repository}/tree/{source.commit}"
            _logger.info(f"  by {source.credit}, licence {source.licence}, from {address}")
        try:
            progress = tqdm(files, unit="file", disable=None, leave=False)
            _convert(name, [_fetch(file, out, mirror) for file in progress], out)
        except InputError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise InputError("; ".join(failures))


def _fetch(file: PublicFile, out: Path, mirror: str) -> Path:
    upstream = urllib.parse.quote(f"{file.source.repository}/{file.source.commit}/{file.upstream}")
    url = f"{mirror.rstrip('/')}/{upstream}"
    path = out / file.local
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(url, f"sha256:{file.sha256}", path.name, path.parent)
    except OSError as error:  # Which every error of `requests` is.
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise InputError(f"could not fetch {url} ({error.strerror or cause})") from error
    except ValueError as error:
        raise InputError(f"{url} does not have the pinned SHA-256, and was discarded") from error
    return path


def _convert(name: str, paths: Sequence[Path], out: Path) -> None:
    recordings = out / _RECORDINGS / name
    if name in ("games", "pedestrians", "crowds", "eth_ucy"):
        for path in paths:
            recording = read_recording(path, _ETH_UCY if name == "eth_ucy" else TableOptions())
            target = recordings / f"{_GAME_NAMES.get(path.stem, path.stem)}{storage.SUFFIX}"
            storage.save_new_recording(recording, target)
            _logger.info(f"  {target}: {len(recording):,} frames (origin: {recording.origin})")
    elif name == "tournament":
        each_replay = logging.getLogger(extract.__module__)
        level = each_replay.level
        for event in sorted({path.parent for path in paths}):  # Kept apart, to split by event.
            each_replay.setLevel(logging.WARNING)  # The tally replaces a line a replay.
            try:  # One route for everybody, so that figures can be compared.
                tally = extract(event, recordings / event.name, route="reconstruct")
            finally:
                each_replay.setLevel(level)
            if tally.left_out:
                raise InputError(f"{event}: {tally.left_out.most_common(1)[0][0]}")
            _logger.info(f"  {recordings / event.name}: {tally}")
    elif name == "observations":
        (path,) = paths
        packed = path.with_name(f"{path.name}.gz")  # As the tests read it.
        if not packed.exists():
            with atomic_path(packed) as partial:
                partial.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1, mtime=0))
        _logger.info(f"  {packed}")
    else:
        _logger.info(f"  {paths[0].parent}: {len(paths)} files")
