import jax
import numpy as np
import pytest

from hebbjax import InputError
from hebbjax.benchmark import command_times, comparison, workloads
from hebbjax.training.dry_run import stepper

SMALL = {"batch": [2], "points": [9], "width": [32], "k": [2]}


@pytest.fixture(autouse=True)
def short(monkeypatch):
    monkeypatch.setattr(workloads.Shape, "widths", (4, 32))
    monkeypatch.setattr(jax, "clear_caches", lambda: None)  # Later tests reuse the programs.
    monkeypatch.setattr(workloads, "EPOCH_SETS", 8)
    monkeypatch.setattr(comparison, "_RUNS", 1)
    monkeypatch.setattr(comparison, "_SECONDS_PER_RUN", 0.001)


def test_each_kind_of_workload_is_reported_with_the_device(monkeypatch):
    monkeypatch.setattr(command_times, "_COMMANDS", ("--help",))
    names = [*workloads.KERNELS, "decoder", "predict_paper"]
    result = comparison.run_benchmark([*names, "commands"], with_torch=False, **SMALL)
    assert [row["workload"] for row in result["results"]] == names
    assert result["device"] in comparison.format_benchmark(result)
    assert "hebbjax --help" in comparison.format_benchmark(result)


@pytest.mark.parametrize("name", ["decoder", "lstm", "convlstm"])
def test_pytorch_trains_as_we_do_given_the_same_draws(name, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from hebbjax.benchmark.pytorch import stages

    stage = workloads.build_stage(name, workloads.Shape(3, 30, 32, 2))
    noise = np.random.default_rng(0).standard_normal((30, 16), np.float32)
    monkeypatch.setattr(jax.random, "normal", lambda _, shape, *__: np.resize(noise, shape))
    monkeypatch.setattr(jax.random, "randint", lambda _, shape, *__: np.full(shape, 30))
    monkeypatch.setattr(torch, "randn", lambda rows, *_, **__: torch.tensor(noise[:rows]))
    monkeypatch.setattr(torch, "randint", lambda _, shape, **__: torch.full(shape, 30))
    monkeypatch.setattr(torch, "randint_like", lambda like, _: torch.full_like(like, 30))
    ours = stepper(stage)
    theirs = stages.build(stage, workloads.STEPS[name], "cpu", compiled=False, fused=True)
    for _ in range(3):
        assert float(theirs()) == pytest.approx(ours(workloads.STEPS[name]), rel=0.01)


@pytest.mark.parametrize("name", workloads.KERNELS)
def test_every_pytorch_version_does_the_same_work(name, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from hebbjax.benchmark.pytorch.peers import kernel_peers

    monkeypatch.setattr(torch, "compile", lambda function, **_: function)  # It needs a compiler.
    function, arguments, peer_arguments = workloads.build_kernel(name, workloads.Shape(2, 9, 32, 2))
    peers = kernel_peers(name, 2, peer_arguments)
    assert ("torch dense compiled" in peers) == (name in ("encode", "step", "epoch"))
    for peer in peers.values():
        results = jax.tree.leaves(function(*arguments)), jax.tree.leaves(peer())
        for ours, theirs in zip(*results, strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-5)


def test_only_slow_peers_far_behind_the_best_stop_taking_turns(monkeypatch):
    monkeypatch.setattr(comparison, "_RUNS", 5)
    monkeypatch.setattr(comparison, "median_seconds", lambda call, _: call())
    seconds = {"jax": 9.0, "best": 1.0, "close": 1.2, "behind": 2.0}
    runs = comparison._take_turns({name: lambda s=s: s for name, s in seconds.items()})
    assert list(map(len, runs.values())) == [5, 5, 5, 1]


def test_a_peer_that_skips_the_update_is_caught():
    function, arguments, _ = workloads.build_kernel("step", workloads.Shape(2, 9, 32, 2))
    updated, activity = function(*arguments)
    with pytest.raises(RuntimeError, match="disagree"):
        comparison._check_agreement(
            "peer", "step", (updated, activity), (arguments[0], activity), arguments
        )


def test_bad_cases_are_named(monkeypatch):
    monkeypatch.undo()
    with pytest.raises(InputError, match="unknown workload 'stop'"):
        comparison.run_benchmark(["stop"])
    with pytest.raises(InputError, match="k at most"):
        comparison.run_benchmark(k=[33])
