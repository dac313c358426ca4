"""The games in a folder of replays, parsed once and then kept in the user's cache."""

import contextlib
import hashlib
import logging
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from hebbjax.data.sc2 import batch, replay
from hebbjax.errors import InputError
from hebbjax.files import cache_folder, printable
from hebbjax.win.games.timeline import Timeline, load_timeline, read_timeline, save_timeline

type Replays = str | Path | Sequence[str | Path]
"""Replay files, and folders that are searched with their subfolders."""

_LOG = logging.getLogger(__name__)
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


def read_each[T](read: Callable[[Path], T], paths: Sequence[Path]) -> Generator[batch.Done[T]]:
    """Reads in parallel, and warns of why each file that fails is left out.

    Raises:
        InputError: If every file fails.
    """
    left_out = 0
    with contextlib.closing(batch.run_batch(read, paths)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, batch.Done):
                yield outcome
            elif len(paths) == 1:
                raise InputError(f"{printable(outcome.path)}: {outcome.reason}")
            else:
                left_out += 1
                _LOG.warning("%s: left out, because %s", printable(outcome.path), outcome.reason)
    if left_out == len(paths):
        raise InputError(f"none of the {len(paths)} replays can be used")
    if left_out:
        _LOG.warning("%d of %d replays were left out.", left_out, len(paths))


def read_decided_games(replays: Replays) -> list[Game]:
    """The 1v1 games that have one winner, each once, in an order that file names do not change."""
    games: dict[Path, Game] = {}
    with contextlib.closing(read_each(_read_decided, find_replays(replays))) as outcomes:
        for done in outcomes:
            game, was_cached = done.result
            games[done.path] = game
            # This process saves it, because a worker may be killed while it writes.
            if not was_cached:
                with contextlib.suppress(OSError):  # An unwritable cache only costs time.
                    save_timeline(game.timeline, _cache_path(game.digest))
    by_digest = {games[path].digest: games[path] for path in sorted(games)}
    return [by_digest[digest] for digest in sorted(by_digest)]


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
