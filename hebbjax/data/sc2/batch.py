"""Applying one function to many files, in worker processes that are allowed to fail."""

import collections
import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from pathlib import Path
from typing import NamedTuple

import loky
from tqdm import tqdm

from hebbjax.data.sources import without_repeats
from hebbjax.errors import InputError
from hebbjax.files import exit_on_sigterm, is_dangling

_IDLE_SECONDS = 10  # Idle workers leave, so that a killed parent does not strand them.
_one_process = functools.partial(loky.ProcessPoolExecutor, max_workers=1, timeout=_IDLE_SECONDS)


class Done[Result](NamedTuple):
    path: Path
    result: Result


class Failed(NamedTuple):
    """`reason` is one line. It leaves out the path, so that equal reasons can be counted."""

    path: Path
    reason: str


def find_by_suffix(source: str | Path, suffix: str) -> list[Path]:
    """`source` if it is a file, or else the files below it that end in `suffix`, in any case.

    Links are followed, and each file is listed once. A dangling link that may have led to such a
    file, or to a folder, is listed too, so that its reader reports it.
    """
    source = Path(source).expanduser()
    if source.is_file() or is_dangling(source):
        return [source]
    if not source.is_dir():
        raise InputError(f"{source}: no such file or folder")
    files = without_repeats(
        path
        for path in _files_below(source)
        if path.suffix.lower() == suffix.lower() or (not path.suffix and is_dangling(path))
        # macOS leaves a "._" twin beside each file that it copies to a foreign disk.
        if not path.name.startswith("._")
    )
    if not files:
        raise InputError(f"{source}: the folder holds no {suffix} file")
    return sorted(files)


def _files_below(source: Path) -> Iterator[Path]:
    """Links come last, so that a file that can be reached without one keeps its own name."""
    # A link to a folder above `source` is a cycle too, and would bring in all its neighbours.
    visited = set(source.resolve().parents)
    waiting = collections.deque([source])
    while waiting:
        path = waiting.popleft()
        if not path.is_dir():
            yield path
        elif (target := path.resolve()) not in visited:
            visited.add(target)
            children = sorted(path.glob("*"))
            waiting.extendleft(child for child in reversed(children) if not child.is_symlink())
            waiting.extend(child for child in children if child.is_symlink())


def run_batch[Result](
    work: Callable[[Path], Result], paths: Sequence[Path], workers: int | None = None
) -> Generator[Done[Result] | Failed]:
    """Yields the outcome of `work(path)` for each path as it finishes, behind a progress bar.

    An exception or a dead worker fails that one file. Each worker has one file in hand, and no
    result is kept, so memory does not grow with the batch. Workers are new interpreters that import
    only what `work` needs, and the calling script needs no `__main__` guard. Closing
    the iterator stops the workers, as does SIGTERM.

    Args:
        work: Is pickled, as is its result. It refuses a file by raising `InputError`.
        paths: The files, which are started in this order.
        workers: The number of processes; by default, one for each usable core.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    waiting = iter(paths)
    running: dict[futures.Future, tuple[_Worker, Path]] = {}
    with exit_on_sigterm(), contextlib.ExitStack() as stack:
        progress = stack.enter_context(tqdm(total=len(paths), unit="file", disable=None))
        for path in itertools.islice(waiting, workers or loky.cpu_count()):
            worker = stack.enter_context(contextlib.closing(_Worker()))
            running[worker.submit(work, path)] = worker, path
        while running:
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                worker, path = running.pop(future)
                outcome = worker.collect(future, path)
                if (following := next(waiting, None)) is not None:
                    running[worker.submit(work, following)] = worker, following
                progress.update()
                yield outcome


def one_line(error: BaseException) -> str:
    """What to tell a user about `error`."""
    if isinstance(error, InputError):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = error.strerror
    else:
        text = f"unexpected {type(error).__name__}: {error}"
    return " ".join(text.split())


class _Worker:
    """A pool of one process. In a shared pool, one crash would fail every file in progress."""

    def __init__(self) -> None:
        self._pool = _one_process()
        self._busy = False

    def submit[Result](self, work: Callable[[Path], Result], path: Path) -> futures.Future:
        self._busy = True
        return self._pool.submit(_attempt, work, path)

    def collect(self, future: futures.Future, path: Path) -> Done | Failed:
        self._busy = False
        try:
            return future.result()
        except loky.process_executor.TerminatedWorkerError:
            self.close()
            self._pool = _one_process()
            return Failed(path, "the worker process crashed or ran out of memory")

    def close(self) -> None:
        self._pool.shutdown(kill_workers=self._busy)


def _attempt[Result](work: Callable[[Path], Result], path: Path) -> Done[Result] | Failed:
    try:
        return Done(path, work(path))
    except Exception as error:  # Parsers raise anything at all on a damaged file.
        return Failed(path, one_line(error))
