"""Fixtures and settings for every test."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import filelock
import hypothesis
import jax
import pytest

import hebbjax
from tests import shape_checks

REPOSITORY = Path(__file__).resolve().parent.parent
STAGES = ("encoder", "decoder", "lstm", "forecaster", "convlstm")
TINY_SETTINGS = {
    "data.observe": 6,
    "data.horizon": 4,
    "encoder.widths": (8, 16),
    "encoder.k": 2,
    "decoder.widths": (32,),
    "decoder.learning_rate": 1e-2,
    "forecaster.members": 2,
    "forecaster.neurons": 128,
    "forecaster.views": 4,
    "forecaster.width": 16,
    "forecaster.memory": 20,
    "forecaster.example_points": 4_000,
    "lstm.width": 8,
    "lstm.learning_rate": 1e-2,
    "convlstm.size": 12,
    "convlstm.channels": 2,
    "convlstm.kernel": 3,
    **{f"{stage}.steps": 200 for stage in STAGES},
    **{f"{stage}.epoch_steps": 50 for stage in STAGES},
    **{f"{stage}.batch_size": 4 for stage in STAGES},
}

# Most tests run a program for less time than it takes to optimise. Subprocesses inherit this.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
jax.config.update("jax_disable_most_optimizations", True)
jax.config.update("jax_numpy_rank_promotion", "raise")
gc.set_threshold(50_000)  # Tracing makes many objects and little garbage.
shape_checks.install("hebbjax.kernels", "hebbjax.models")
hypothesis.settings.register_profile("quick", derandomize=True, max_examples=20, deadline=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """The same for all workers."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def private_cache(shared_folder):
    """Workers and subprocesses share one cache, so that each program compiles once."""
    folder = shared_folder / "cache"
    (shared_folder / "hidden").mkdir(exist_ok=True)
    # Commands must work without PyTorch, and start seconds sooner.
    (shared_folder / "hidden/torch.py").write_text("raise ImportError('hidden from commands')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(shared_folder / "hidden"), prepend=os.pathsep)
        patch.setenv("HEBBJAX_CACHE", str(folder))
        jax.config.update("jax_compilation_cache_dir", str(folder / "compiled"))
        jax.config.update("jax_compilation_cache_max_size", 2**30)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(os.environ.get("HEBBJAX_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set HEBBJAX_DATA to its folder")
    return folder.resolve()


@pytest.fixture
def real_file(real_data):
    """Finds a file of the public data, or skips: `hebbjax download` does not write them all."""

    def find(name):
        if not (real_data / name).is_file():
            pytest.skip(f"no {name} in {real_data}")
        return real_data / name

    return find


@pytest.fixture(scope="session")
def run_hebbjax():
    """Runs `hebbjax ARGUMENTS` in a new process, and fails unless it exits with `status`."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "hebbjax"]
        result = subprocess.run(
            [*command, *map(str, arguments)], capture_output=True, text=True, **options
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def skirmish():
    return hebbjax.simulate(frames=200, max_units=40)


@pytest.fixture(scope="session")
def tiny_config():
    """Makes a named config small enough to train in seconds."""

    def make(name="paper"):
        config = hebbjax.get_config(name)
        config.update_from_flattened_dict(TINY_SETTINGS)
        return config

    return make


def finished_run(workdir, recording, config):
    """The first worker trains it, and the others find it finished."""
    with filelock.FileLock(f"{workdir}.lock"):
        hebbjax.train(recording, workdir, config)
    return workdir


@pytest.fixture(scope="session")
def paper_run(shared_folder, skirmish, tiny_config):
    """The work directory of a finished run. Tests must leave it as it is."""
    return finished_run(shared_folder / "papier café", skirmish, tiny_config())


@pytest.fixture(scope="session")
def forecaster_run(shared_folder, skirmish, tiny_config):
    """Like `paper_run`, for the default model."""
    return finished_run(shared_folder / "default", skirmish, tiny_config("default"))


@pytest.fixture(scope="module", params=["cpu", "accelerator"])
def each_form(request):
    """Runs a test as a CPU does, and again with the branches that only GPUs and TPUs take."""
    if request.param == "cpu":
        yield
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jax.lax, "platform_dependent", lambda *x, cpu, default: default(*x))
        jax.clear_caches()
        yield
    jax.clear_caches()
