"""A flat folder of extracted recordings, each of which knows the replay it came from.

That knowledge sits in the file's zip comment, so it survives a copy and needs no index.
"""

import dataclasses
import json
import zipfile
from pathlib import Path

from hebbjax.data import storage
from hebbjax.data.recording import Recording
from hebbjax.errors import InputError

REVISION = 2
"""Goes up whenever a route would record the same replay differently."""

_HASH_DIGITS = 8


@dataclasses.dataclass(frozen=True)
class Provenance:
    """How a recording was extracted."""

    replay_sha256: str
    spacing: float
    route: str
    revision: int = REVISION


def save(recording: Recording, provenance: Provenance, path: Path) -> None:
    """Not atomic: write to a scratch folder, and move the file to its `free_path`."""
    storage.save_recording(recording, path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = json.dumps(dataclasses.asdict(provenance)).encode()


def find(folder: Path, replay: Path, sha256: str) -> tuple[Path, Provenance] | None:
    """The recording of this very replay, under either of its names."""
    for path in _paths(folder, replay, sha256):
        provenance = _read_provenance(path)
        if provenance and provenance.replay_sha256 == sha256:
            if provenance.revision != REVISION:
                raise InputError(
                    "--out already has it from a version of hebbjax that recorded units"
                    " differently; choose another folder"
                )
            return path, provenance
    return None


def free_path(folder: Path, replay: Path, sha256: str, *, name_is_shared: bool) -> Path:
    """The replay's name, with the start of its hash added if the name is shared or taken."""
    plain, hashed = _paths(folder, replay, sha256)
    if not name_is_shared and not plain.exists():
        return plain
    if hashed.exists():
        raise InputError(f"{hashed.name} holds something else; remove it or choose another --out")
    return hashed


def _paths(folder: Path, replay: Path, sha256: str) -> tuple[Path, Path]:
    stem = replay.stem.lstrip(".") or "replay"  # `--data` passes over hidden files.
    hashed = f"{stem}-{sha256[:_HASH_DIGITS]}"
    return folder / f"{stem}{storage.SUFFIX}", folder / f"{hashed}{storage.SUFFIX}"


def _read_provenance(path: Path) -> Provenance | None:
    """None if the file is missing, cut short or not from `save`."""
    try:
        with zipfile.ZipFile(path) as archive:
            return Provenance(**{"revision": 1} | json.loads(archive.comment))
    except OSError, TypeError, ValueError, zipfile.BadZipFile:
        return None
