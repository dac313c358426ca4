"""What recordings hold, in numbers and in words."""

import json
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
from tabulate import tabulate

from hebbjax.data.recording import Recording

_MOST_LISTED = 8


class Summary(TypedDict, total=False):
    """One recording has every key but `recordings`. A total ends with that key."""

    origin: str
    frames: int
    points: int
    gaps: int
    seconds: float | None
    recordings: list[Summary]
    name: str
    spacing: float | None
    points_per_frame: dict[str, float]
    dim: int
    unit: str
    bounds: list[list[float]]
    individuals: int | None
    owners: list[int] | None
    types: dict[str, int] | None
    digest: str


def summarise(recordings: Recording | Sequence[Recording]) -> Summary:
    """Plain values, ready for JSON. Several recordings give totals and a `recordings` list."""
    if isinstance(recordings, Recording):
        return _describe(recordings)
    summaries = [_describe(recording) for recording in recordings]
    if len(summaries) == 1:
        return summaries[0]
    durations = [summary["seconds"] for summary in summaries]
    return {
        "origin": ", ".join(sorted({summary["origin"] for summary in summaries})),
        "frames": sum(summary["frames"] for summary in summaries),
        "points": sum(summary["points"] for summary in summaries),
        "gaps": sum(summary["gaps"] for summary in summaries),
        "seconds": None if None in durations else round(sum(filter(None, durations), 0.0), 6),
        "recordings": summaries,
    }


def format_summary(recordings: Sequence[Recording], *, as_json: bool = False) -> str:
    """A line for each property of one recording, or a table with a line for each of several."""
    summary = summarise(recordings)
    if as_json:
        return json.dumps(summary, indent=2)
    return _format_several(summary) if "recordings" in summary else _format_one(summary)


def _describe(recording: Recording) -> Summary:
    counts, spacing = recording.counts, recording.spacing
    span = int(recording.ticks[-1] - recording.ticks[0])
    types = None
    if recording.types is not None:
        rows = np.bincount(recording.types, minlength=len(recording.type_names))
        order = np.argsort(-rows, kind="stable")
        types = {recording.type_names[code]: int(rows[code]) for code in order if rows[code]}
    return {
        "name": recording.name,
        "origin": recording.origin,
        "frames": len(recording),
        "points": len(recording.points),
        "gaps": int(np.sum(np.diff(recording.ticks) > 1)),
        "seconds": None if spacing is None else round(span * spacing, 6),
        "spacing": spacing,
        "points_per_frame": {
            "min": int(counts.min()),
            "median": float(np.median(counts)),
            "max": int(counts.max()),
        },
        "dim": recording.dim,
        "unit": recording.unit,
        "bounds": recording.bounds.tolist(),
        "individuals": None if recording.ids is None else len(np.unique(recording.ids)),
        "owners": None if recording.owners is None else np.unique(recording.owners).tolist(),
        "types": types,
        "digest": recording.digest(),
    }


def _format_one(summary: Summary) -> str:
    ranges = zip(*summary["bounds"], strict=True)
    bounds = " by ".join(f"{low:.7g} to {high:.7g}" for low, high in ranges)
    per_frame = "{min:,} to {max:,} a frame, median {median:g}".format(
        **summary["points_per_frame"]
    )
    lines = {
        "name": summary["name"],
        "origin": summary["origin"],
        "frames": f"{summary['frames']:,}",
        "spacing": _seconds(summary["spacing"]),
        "duration": _seconds(summary["seconds"]),
        "gaps": f"{summary['gaps']:,}",
        "points": f"{summary['points']:,} ({per_frame})",
        "bounds": f"{bounds} {summary['unit']}",
        "individuals": f"{summary['individuals']:,}" if summary["individuals"] else "not given",
        "owners": _listing(summary["owners"]),
        "types": _listing(summary["types"]),
    }
    return tabulate(lines.items(), tablefmt="plain", disable_numparse=True)


def _format_several(total: Summary) -> str:
    rows = [
        [
            summary.get("name", "total"),
            summary["origin"],
            *(f"{count:,}" for count in (summary["frames"], summary["points"], summary["gaps"])),
            _seconds(summary["seconds"]),
            _seconds(summary["spacing"]) if "spacing" in summary else "",
        ]
        for summary in (*total["recordings"], total)
    ]
    headers = ("name", "origin", "frames", "points", "gaps", "duration", "spacing")
    return tabulate(rows, headers, disable_numparse=True, colalign=2 * ["left"] + 5 * ["right"])


def _seconds(seconds: float | None) -> str:
    return "unknown" if seconds is None else f"{seconds:,.6g} s"


def _listing(values: Iterable[object] | None) -> str:
    names = [str(value) for value in values or ()]
    rest = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest or "not given"
