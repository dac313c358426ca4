import jax
import numpy as np
import pytest

from hebbjax import InputError
from hebbjax.evaluation import benchmark, command_times, stage_workloads, workloads

SMALL = {"batch": [2], "points": [9], "width": [32], "k": [2]}


@pytest.fixture(autouse=True)
def short(monkeypatch):
    monkeypatch.setattr(workloads, "EPOCH_SETS", 8)
    monkeypatch.setattr(benchmark, "_ROUNDS", 1)


def test_each_kind_of_workload_is_reported_with_the_device(monkeypatch):
    monkeypatch.setattr(command_times, "_COMMANDS", ("--help",))
    names = [*workloads.KERNELS, "decoder", "win", "predict_paper", "predict_win"]
    result = benchmark.run_benchmark([*names, "commands"], with_torch=False, **SMALL)
    assert [row["workload"] for row in result["results"]] == names
    assert result["device"] in benchmark.format_benchmark(result)
    assert "hebbjax --help" in benchmark.format_benchmark(result)


@pytest.mark.parametrize("name", ["decoder", "lstm", "convlstm"])
def test_pytorch_trains_as_we_do_given_the_same_draws(name, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from hebbjax.evaluation import torch_stages

    stage = stage_workloads.build_stage(name, workloads.Shape(16, 30, 32, 2))
    noise = np.random.default_rng(0).standard_normal((30, 16), np.float32)
    monkeypatch.setattr(jax.random, "normal", lambda _, shape, *__: np.resize(noise, shape))
    monkeypatch.setattr(jax.random, "randint", lambda _, shape, *__: np.full(shape, 30))
    monkeypatch.setattr(torch, "randn", lambda rows, *_, **__: torch.tensor(noise[:rows]))
    monkeypatch.setattr(torch, "randint", lambda _, shape, **__: torch.full(shape, 30))
    monkeypatch.setattr(torch, "randint_like", lambda like, _: torch.full_like(like, 30))
    ours = stage_workloads.stepper(stage)
    theirs = torch_stages.build(
        stage, stage_workloads.STEPS[name], "cpu", compiled=False, fused=True
    )
    for _ in range(3):
        assert theirs() == pytest.approx(ours(), rel=0.01)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("name", workloads.KERNELS)
def test_pytorch_does_the_same_work(name, fused):
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from hebbjax.evaluation import torch_peer

    function, arguments = workloads.build(name, workloads.Shape(2, 9, 32, 2))
    peer = torch_peer.build(name, 2, compiled=False, fused=fused)
    ours, theirs = function(*arguments), peer(*jax.tree.map(torch.tensor, arguments))
    for mine, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(other, mine, atol=1e-5)


def test_a_peer_that_skips_the_update_is_caught():
    function, arguments = workloads.build("step", workloads.Shape(2, 9, 32, 2))
    updated, activity = function(*arguments)
    with pytest.raises(RuntimeError, match="disagree"):
        benchmark._check_agreement(
            "peer", "step", (updated, activity), (arguments[0], activity), arguments
        )


def test_bad_cases_are_named():
    with pytest.raises(InputError, match="unknown workload 'stop'"):
        benchmark.run_benchmark(["stop"])
    with pytest.raises(InputError, match="k at most"):
        benchmark.run_benchmark(k=[33])
