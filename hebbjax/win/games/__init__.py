"""The games in a folder of replays, parsed once and then kept in the user's cache."""

import collections
import contextlib
import dataclasses
import hashlib
import zipfile
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hebbjax.data import storage
from hebbjax.data.sc2 import batch, replay
from hebbjax.errors import InputError
from hebbjax.files import atomic_path, cache_folder, printable
from hebbjax.win.games.timeline import Timeline, read_timeline

type Replays = str | Path | Sequence[str | Path]
"""Replay files, and folders that are searched with their subfolders."""

_CACHE = "timelines-2"


class Game(NamedTuple):
    """`digest` is the SHA-256 of the replay file."""

    name: str
    digest: str
    timeline: Timeline


def find_replays(replays: Replays) -> list[Path]:
    sources = [replays] if isinstance(replays, str | Path) else replays
    if not sources or "" in sources:
        raise InputError("no replays were given")
    return batch.without_repeats(
        path for source in sources for path in batch.find_by_suffix(source, replay.REPLAY_SUFFIX)
    )


def read_each(
    read: Callable[[Path], Any], paths: Sequence[Path], say: Callable[[str], Any]
) -> Generator[batch.Done[Any]]:
    """Reads in parallel, and says why each file that fails is left out.

    Raises:
        InputError: If every file fails.
    """
    reasons: collections.Counter[str] = collections.Counter()
    with contextlib.closing(batch.run_batch(read, paths)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, batch.Done):
                yield outcome
            elif len(paths) == 1:
                raise InputError(f"{printable(outcome.path)}: {outcome.reason}")
            else:
                reasons[outcome.reason] += 1
                say(f"{printable(outcome.path)}: left out, because {outcome.reason}")
    if reasons.total() == len(paths):
        raise InputError(f"none of the {len(paths)} replays can be used")
    if reasons:
        say(f"{reasons.total()} of {len(paths)} replays were left out.")


def read_decided_games(replays: Replays, say: Callable[[str], Any]) -> list[Game]:
    """The 1v1 games that have one winner, each once, in an order that file names do not change."""
    games: dict[Path, Game] = {}
    with contextlib.closing(read_each(_read_decided, find_replays(replays), say)) as outcomes:
        for done in outcomes:
            game, was_cached = done.result
            games[done.path] = game
            # Saved here, because a worker that is stopped would leave half a file.
            if not was_cached:
                with contextlib.suppress(OSError):  # An unwritable cache only costs time.
                    save_timeline(game.timeline, _cache_path(game.digest))
    by_digest = {games[path].digest: games[path] for path in sorted(games)}
    return [by_digest[digest] for digest in sorted(by_digest)]


def save_timeline(timeline: Timeline, path: Path) -> None:
    with atomic_path(path) as partial:
        np.savez_compressed(partial, **dataclasses.asdict(timeline))


def load_timeline(path: Path) -> Timeline:
    with storage.on_damage(f"{path} is missing or damaged"), zipfile.ZipFile(path) as archive:
        # Each value comes from at least one byte of a replay's stream.
        arrays: dict[str, Any] = {
            field.name: storage.read_array(archive, field.name, replay.MAX_FILE_BYTES, kinds="ifUV")
            for field in dataclasses.fields(Timeline)
        }
        plain = {name: arrays[name].item() for name in ("winner", "opponents")}
        plain |= {name: tuple(arrays[name].tolist()) for name in ("kinds", "races")}
        return Timeline(**arrays | plain)


def _read_decided(path: Path) -> tuple[Game, bool]:
    """The game, and whether it came from the cache."""
    digest = hashlib.sha256(replay.read_file(path)).hexdigest()
    try:
        timeline, was_cached = load_timeline(_cache_path(digest)), True
    except InputError:
        timeline, was_cached = read_timeline(path), False
    if not timeline.winner:
        raise InputError("it does not have exactly one winner")
    return Game(printable(path.name), digest, timeline), was_cached


def _cache_path(digest: str) -> Path:
    return cache_folder() / _CACHE / f"{digest}.npz"
