"""Orbax checkpoints. They hold host arrays, so any device can read what any other wrote."""

import shutil
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from absl import logging

from hebbjax.errors import InputError


def save(path: Path, tree: Any) -> None:
    """Writes `tree` to a new folder, which appears only once it is whole."""
    tree = jax.device_get(tree)
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(path.resolve(), tree, force=True, custom_metadata=_checksums(tree))
    except (OSError, ValueError) as error:  # TensorStore's errors are ValueErrors.
        cause = str(error).partition(" [")[0]
        raise InputError(f"{path} cannot be written, so training stopped: {cause}") from error
    finally:
        for unfinished in path.parent.glob("*.orbax-checkpoint-tmp*"):
            shutil.rmtree(unfinished, ignore_errors=True)
    # Orbax leaves the full path here, which a work directory that is shared would give away.
    (path / "commit_success.txt").write_text("")


def restore(path: Path, like: Any = None) -> Any:
    """Reads a checkpoint as NumPy arrays: in dicts and lists, or in the structure of `like`."""
    try:
        with _checkpointer() as checkpointer:
            tree = checkpointer.restore(path.resolve(), item=jax.device_get(like))
            saved = checkpointer.metadata(path.resolve()).custom_metadata
    except Exception as error:  # Orbax and TensorStore raise anything, plain Exception included.
        raise InputError(f"the checkpoint {path} is damaged") from error
    if saved and saved != _checksums(tree):  # Format version 1 has none.
        raise InputError(f"the checkpoint {path} is damaged")
    return tree


def save_step(folder: Path, step: int, tree: Any) -> None:
    """Adds a numbered checkpoint to `folder`, and drops all but one of the earlier ones."""
    save(folder / str(step), tree)
    for old in [path for path in _steps(folder) if int(path.name) < step][:-1]:
        shutil.rmtree(old)


def restore_latest(folder: Path, like: Any) -> Any | None:
    """The newest whole checkpoint in `folder`, or None if it has none."""
    for path in reversed(_steps(folder)):
        try:
            return restore(path, like)
        except InputError as error:
            logging.warning("%s; going back to before it", error)
    return None


def _checksums(tree: Any) -> dict[str, list[int]]:
    """Orbax checks no array's bytes. Sorted, since a tree may come back in other containers."""
    return {"crc32": sorted(zlib.crc32(np.asarray(x).tobytes()) for x in jax.tree.leaves(tree))}


def _checkpointer() -> ocp.Checkpointer:
    """One that acts alone. Orbax's default would wait for every process of a distributed run."""
    process = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=process, active_processes={process})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _steps(folder: Path) -> list[Path]:
    numbered = (path for path in folder.glob("*") if path.name.isdigit())
    return sorted(numbered, key=lambda path: int(path.name))
