"""Times kernels, training, forecasts and commands, beside PyTorch if it is installed.

hebbjax benchmark
hebbjax benchmark --workloads=step --batch=16,64 --points=64,400 --k=1,7
"""

import json

from absl import flags

from hebbjax import cli
from hebbjax.errors import InputError

_WORKLOADS = flags.DEFINE_list(
    "workloads",
    None,
    "What to time, if not all of: kwta, encode, step, epoch, chamfer; decoder, lstm, forecaster, "
    "convlstm, win; predict, predict_paper, predict_convlstm, predict_win; commands.",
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
_JSON = flags.DEFINE_bool("json", False, "Print JSON in place of a table.")


def main() -> None:
    from hebbjax.evaluation.benchmark import WORKLOADS, format_benchmark, run_benchmark

    try:
        axes = {flag.name: [int(value) for value in flag.value or ()] for flag in _AXES}
    except ValueError as error:
        raise InputError(f"sizes must be whole numbers: {error}") from error
    results = run_benchmark(_WORKLOADS.value or WORKLOADS, with_torch=_TORCH.value, **axes)
    print(json.dumps(results, indent=2) if _JSON.value else format_benchmark(results))


if __name__ == "__main__":
    cli.run(main)
