"""Writing files so that a reader never meets half of one."""

import contextlib
import filecmp
import json
import os
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from hebbjax.errors import InputError

FORMULA_STARTS = tuple("=+-@\t\r")
"""A spreadsheet runs a cell that starts with one of these."""


@contextlib.contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Turns SIGTERM into `SystemExit`, so that workers are stopped and partial files removed.

    It does nothing if the program has a handler of its own, or this thread cannot set one.
    """
    with contextlib.ExitStack() as stack:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, _exit)
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield


def _exit(number: int, _: Any) -> None:
    # `timeout` sends the signal twice, and the second must not cut the clean-up short.
    signal.signal(number, lambda *_: None)
    raise SystemExit(128 + number)


@contextlib.contextmanager
def atomic_path(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yields a hidden sibling of `path`, which becomes `path` if the block succeeds.

    Without `overwrite`, an existing file is left alone, and it is an error if it differs.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial.{path.name}")
    with exit_on_sigterm():
        try:
            yield partial
            if overwrite or not path.exists():
                partial.replace(path)
            elif not filecmp.cmp(partial, path, shallow=False):
                raise InputError(f"{path} holds something else; choose another name or --overwrite")
        finally:
            partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(value, indent=indent, allow_nan=False), encoding="utf-8")


def read_derived_json(path: Path) -> Any:
    """What `write_json` wrote, or None if it is missing or damaged and must be made again."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return None


def is_dangling(path: Path) -> bool:
    return path.is_symlink() and not path.exists()


def printable(path: Path | str) -> str:
    """A file's name need not be valid UTF-8."""
    return str(path).encode(errors="replace").decode()


def cache_folder() -> Path:
    """This user's cache, which is safe to delete. HEBBJAX_CACHE moves it."""
    return Path(os.environ.get("HEBBJAX_CACHE") or platformdirs.user_cache_dir("hebbjax"))
