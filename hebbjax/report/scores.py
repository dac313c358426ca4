"""Evaluations and splits as text."""

import collections
from collections.abc import Iterable
from typing import Any

import tabulate

_NAMES = {
    "model": "model",
    "last_frame": "last frame",
    "constant_velocity": "constant velocity",
    "damped_velocity": "damped velocity",
}
_RUN_METRICS = {
    "ade": "ADE",
    "fde": "FDE",
    "min_ade": "best of 20\nADE",
    "min_fde": "best of 20\nFDE",
}
_MOST_TYPES = 12
# A baseline that is this many times better is exact but for rounding.
_EXACT = 1e6


def format_evaluation(result: dict[str, Any]) -> str:
    """The table of errors by step, with what it was measured on and how the model compares."""
    given = "positions only" if result["positions_only"] else "any ids, owners and types"
    lines = [
        f"{result['windows']} windows of {list_sources(result['data'])}",
        f"Forecast from up to {result['history']} frames, with {given}.",
    ]
    if seen := [data["name"] for data in result["data"] if data["trained_on"]]:
        lines.append(f"The model was trained on frames of {', '.join(seen)}: this flatters it.")
    if result["true_counts"]:
        lines.append("As in the paper, the model is told how many points each future frame has.")
    lines += ["", _table(result["forecast"]), ""]
    lines.append(
        f"Loss is Chamfer loss. Distance (to the nearest point) and displacement (from an "
        f"individual's own position) are in {result['unit'] or 'the units of the data'}."
    )
    if result["individuals"]:
        lines += ["", _runs_table(result["individuals"]), ""]
    for comparison in result["comparisons"]:
        lines.append(_verdict(comparison))
        for metric, ratio in comparison["also_worse"].items():
            by = f", by {ratio:.3g} times" if ratio and ratio < _EXACT else ""
            lines[-1] += f" It LOSES on {metric}{by}."
    if task := result.get("paper_task"):
        lines.append(
            f"On the paper's task, observed steps included, its loss is "
            f"{task['model']['loss']:.2e} and the last frame's is {task['last_frame']['loss']:.2e}."
        )
    if result["reconstruction_loss"] is not None:
        lines.append(f"Reconstruction loss {result['reconstruction_loss']:.2e}")
    if result["reconstruction_loss"] is not None and result["objective"] is not None:
        lines[-1] += f", encoder objective {result['objective']:.3f}"
    return "\n".join(lines)


def list_sources(labels: Iterable[dict[str, Any]]) -> str:
    """Each recording's name, origin and frames, with the pieces of one recording added up."""
    frames: collections.Counter[tuple[str, str]] = collections.Counter()
    for label in labels:
        frames[label["name"], label["origin"]] += label["frames"]
    return ", ".join(
        f"{name} ({count} frames, origin: {origin})" for (name, origin), count in frames.items()
    )


def format_split(run: dict[str, Any]) -> str:
    return "\n".join(f"{part}: {list_sources(labels)}" for part, labels in run["split"].items())


def _table(methods: dict[str, Any]) -> str:
    columns: dict[str, list[Any]] = {
        "step": [*range(1, len(methods["model"]["loss_by_step"]) + 1), "mean"]
    }
    formats = [""]
    for metric, number_format in (("loss", ".2e"), ("distance", "#.3g"), ("displacement", "#.3g")):
        for method, errors in methods.items():
            if errors[metric] is not None:
                title = "\n".join([metric, *method.split("_")])
                columns[title] = [*errors[f"{metric}_by_step"], errors[metric]]
                formats.append(number_format)
    return tabulate.tabulate(columns, "keys", floatfmt=formats, missingval="-")


def _runs_table(runs: dict[str, Any]) -> str:
    """Each method on all runs, and then the model on the most common types."""
    rows = [(_NAMES[method], runs["runs"], runs[method]) for method in _NAMES if method in runs]
    common = sorted(runs["by_type"].items(), key=lambda item: -item[1]["runs"])[:_MOST_TYPES]
    rows += [
        (f"model: {name}", own["runs"], own["model"]) for name, own in common if "model" in own
    ]
    cells = [[name, count, *map(errors.get, _RUN_METRICS)] for name, count, errors in rows]
    headers = ["individuals there\nall through a window", "runs", *_RUN_METRICS.values()]
    return tabulate.tabulate(cells, headers, floatfmt="#.3g", missingval="-")


def _verdict(comparison: dict[str, Any]) -> str:
    verb = "beats" if comparison["wins"] else "LOSES to" if comparison["loses"] else "ties with"
    line = f"Over {comparison['steps']} steps the model {verb} {_NAMES[comparison['baseline']]}"
    if comparison["ratio"] is None or comparison["ratio"] > _EXACT:
        return f"{line}, which is exact."
    line += f": {comparison['ratio']:.3g} times its loss"
    if comparison["interval"] is None:
        return f"{line} (too few windows for an interval)."
    low, high = comparison["interval"]
    doubt = ", so this may be chance" if low <= 1 <= high else ""
    return f"{line} (95% interval {low:.3g} to {high:.3g}{doubt})."
