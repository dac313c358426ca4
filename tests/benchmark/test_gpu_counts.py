import importlib.util
import json

import jax
import pytest

from hebbjax import InputError
from hebbjax.benchmark import gpu_counts, workloads
from hebbjax.benchmark.gpu_counts import Counts, count_operations

PROGRAM = """
%fused (p: f32[]) -> f32[] {
  ROOT %inner = f32[] copy(%p)
}

%body (p: (s32[], f32[])) -> (s32[], f32[]) {
  %a = f32[] fusion(%p), kind=kLoop, calls=%fused
  %b = (f32[], u8[4]{0}) custom-call(%a), custom_call_target="__gpu$TopK"
  ROOT %c = (s32[], f32[]) tuple(%a, %b)
}

ENTRY %main (x: f32[]) -> f32[] {
  %x = f32[] parameter(0)
  %y = f32[] fusion(%x), kind=kLoop, calls=%fused
  ROOT %z = (s32[], f32[]) LAST
}
"""
LOOP = "while(%y), condition=%test, body=%body"
HAS_CUDA = importlib.util.find_spec("jax_cuda13_plugin") is not None


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (LOOP + ', backend_config={"known_trip_count":{"n":"10"}}', Counts(21, 0)),
        (LOOP, Counts(3, 1)),
        ("call(%y), to_apply=%body", Counts(3, 0)),
        ("conditional(%x, %y, %y), branch_computations={%body, %body}", Counts(5, 1)),
        ('custom-call(%y), custom_call_target="xla_ffi_python_gpu_callback"', Counts(2, 1)),
    ],
)
def test_launches_and_waits_are_counted(last, expected):
    assert count_operations(PROGRAM.replace("LAST", last)) == expected


@pytest.mark.parametrize("name", ["encode", "epoch", "decoder", "predict_paper"])
def test_each_kind_of_workload_is_compiled_and_counted(name, monkeypatch):
    monkeypatch.setattr(workloads, "EPOCH_SETS", 8)
    monkeypatch.setattr(workloads.Shape, "widths", (4, 32))
    monkeypatch.setattr(gpu_counts, "_device", lambda _: jax.devices()[0])
    counts = gpu_counts.compile_for("h100", [name], batch=[2], points=[9], width=[32], k=[2])
    assert counts["results"][0]["launches"] > 3
    assert name in gpu_counts.format_counts(counts)


def test_an_unknown_card_is_named():
    with pytest.raises(InputError, match="'h1000'; choose from h100"):
        gpu_counts.compile_for("h1000")


@pytest.mark.skipif(HAS_CUDA, reason="the CUDA plugin is installed")
def test_a_missing_plugin_is_named(run_hebbjax):
    assert "jax[cuda13]" in run_hebbjax("benchmark", "--compile_for=h100", status=1).stderr


@pytest.mark.skipif(not HAS_CUDA, reason="needs the cuda13 extra, though no GPU")
def test_the_kernels_launches_on_an_h100(run_hebbjax):
    flags = "--compile_for=h100", "--workloads=step,encode", "--batch=16", "--json"
    step, encode = json.loads(run_hebbjax("benchmark", *flags).stdout)["results"]
    assert step["launches"] <= 30
    assert encode["launches"] <= 15
    assert step["host_waits"] == encode["host_waits"] == 0
