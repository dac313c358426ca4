"""Orbax checkpoints. They hold host arrays, so any device can read what any other wrote."""

import functools
import json
import shutil
import zlib
from pathlib import Path

import jax
import orbax.checkpoint as ocp
from absl import logging
from jaxtyping import PyTree

from hebbjax.errors import InputError
from hebbjax.files import write_json

_CHECKSUMS = "checksums.json"


def save(path: Path, tree: PyTree) -> None:
    """Writes `tree` to a new folder, which appears only once it is whole."""
    partial = path.resolve().with_name(f".partial.{path.name}")
    try:
        with _writer() as checkpointer:
            checkpointer.save(partial, jax.device_get(tree), force=True)
        # Orbax leaves the full path here, which a work directory that is shared would give away.
        (partial / "commit_success.txt").write_text("")
        files = [file for file in sorted(partial.rglob("*")) if file.is_file()]
        checksums = {file.relative_to(partial).as_posix(): _checksum(file) for file in files}
        write_json(partial / _CHECKSUMS, checksums)
        shutil.rmtree(path, ignore_errors=True)
        partial.rename(path)
    except (OSError, ValueError) as error:  # TensorStore's errors are ValueErrors.
        cause = getattr(error, "strerror", "") or str(error).partition(" [")[0].rpartition(": ")[2]
        raise InputError(f"{path} cannot be written, so training stopped: {cause}") from error
    finally:
        for unfinished in path.parent.glob(".partial.*"):
            shutil.rmtree(unfinished, ignore_errors=True)


def restore(path: Path) -> PyTree:
    """Reads a checkpoint as NumPy arrays, in dicts and lists."""
    try:
        _verify(path)
        with _alone():
            return ocp.v1.load(path.resolve())
    except Exception as error:  # Orbax and TensorStore raise anything, plain Exception included.
        raise InputError(f"the checkpoint {path} is damaged") from error


def save_step(folder: Path, step: int, tree: PyTree) -> None:
    """Adds a numbered checkpoint to `folder`, and drops all but one of the earlier ones."""
    save(folder / str(step), tree)
    for old in [path for path in _steps(folder) if int(path.name) < step][:-1]:
        shutil.rmtree(old)


def restore_latest(folder: Path, like: PyTree) -> PyTree | None:
    """The newest whole checkpoint in `folder`, in the structure of `like`, or None."""
    for path in reversed(_steps(folder)):
        try:
            return _arranged(_migrated(restore(path)), like)
        except InputError as error:
            logging.warning("%s; going back to before it", error)
    return None


def _arranged(stored: PyTree, like: PyTree) -> PyTree:
    """Orbax gives named tuples and dataclasses back as dicts."""

    def item(node: PyTree, key: jax.tree_util.KeyEntry) -> PyTree:
        name = jax.tree_util.keystr((key,), simple=True)
        return node[name] if isinstance(node, dict) else node[int(name)]

    return jax.tree.map_with_path(lambda keys, _: functools.reduce(item, keys, stored), like)


def _migrated(stored: PyTree) -> PyTree:
    """Up to format version 2, the settling rule had one state for all layers."""
    match stored.get("optimizer_state"):
        case {"steps": steps, "mean_activity": means}:
            stored["optimizer_state"] = [{"steps": steps, "mean_activity": mean} for mean in means]
    return stored


def _verify(path: Path) -> None:
    """Orbax would restore flipped bits without a word. Format version 1 has no checksums."""
    if (path / _CHECKSUMS).exists():
        for name, checksum in json.loads((path / _CHECKSUMS).read_bytes()).items():
            if _checksum(path / name) != checksum:
                raise ValueError(f"{name} has changed")


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())


def _alone() -> ocp.v1.Context:
    """Orbax's default would wait for every process of a distributed run."""
    context = ocp.v1.Context()
    context.multiprocessing.primary_host = jax.process_index()
    context.multiprocessing.active_processes = {jax.process_index()}
    return context


def _writer() -> ocp.Checkpointer:
    """Only the leader saves, and `v1.save` waits for every process, whichever are active."""
    alone = _alone().multiprocessing.v0()
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _steps(folder: Path) -> list[Path]:
    numbered = (path for path in folder.glob("*") if path.name.isdigit())
    return sorted(numbered, key=lambda path: int(path.name))
