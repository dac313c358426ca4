"""Times kernels, training, forecasts and commands, beside PyTorch if it is installed.

hebbjax benchmark
hebbjax benchmark --workloads=step --batch=16,64 --points=64,400 --k=1,7
hebbjax benchmark --compile_for=h100
"""

import json

from absl import flags

from hebbjax import cli
from hebbjax.errors import InputError
lazy from hebbjax.benchmark.comparison import format_benchmark, run_benchmark
lazy from hebbjax.benchmark.gpu_counts import compile_for, format_counts
lazy from hebbjax.benchmark.workloads import WORKLOADS

_WORKLOADS = flags.DEFINE_list(
    "workloads",
    None,
    "What to time, if not all of: kwta, encode, step, epoch, chamfer; settling, self_supervised, "
    "decoder, lstm, forecaster, convlstm, win, win_paper; stream, predict, "
    "predict_paper, predict_convlstm, predict_win; commands.",
)
_AXES = [
    flags.DEFINE_list(name, None, f"{meaning} to try, separated by commas.")
    for name, meaning in {
        "batch": "Batch sizes",
        "points": "Points a set",
        "width": "Widths of the last layer",
        "k": "Numbers of winners",
    }.items()
]
_TORCH = flags.DEFINE_bool("torch", True, "Time PyTorch too; --notorch leaves it out.")
_COMPILE_FOR = flags.DEFINE_string(
    "compile_for", None, "h100: count launches, host waits and memory on it, in place of timing."
)
_JSON = flags.DEFINE_bool("json", False, "Print JSON in place of a table.")


def main() -> None:
    try:
        axes = {flag.name: [int(value) for value in flag.value or ()] for flag in _AXES}
    except ValueError as error:
        raise InputError(f"sizes must be whole numbers: {error}") from error
    names = _WORKLOADS.value or WORKLOADS
    if card := _COMPILE_FOR.value:
        results = compile_for(card, names, **axes)
    else:
        results = run_benchmark(names, with_torch=_TORCH.value, **axes)
    table = format_counts(results) if card else format_benchmark(results)
    print(json.dumps(results, indent=2) if _JSON.value else table)


if __name__ == "__main__":
    cli.run(main)
