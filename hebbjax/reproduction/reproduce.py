"""The whole paper, from recordings to a report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from hebbjax.data.stored import Data, open_recordings
from hebbjax.files import read_derived_json, write_json
from hebbjax.reproduction.configs import get_sweep_config
from hebbjax.reproduction.report.page import write_report
from hebbjax.reproduction.results import complete_results, run_sweep
from hebbjax.training.configs import as_config


def reproduce(
    recordings: Data,
    workdir: str | Path,
    config: ConfigDict | str = "paper",
    *,
    say: Callable[[str], Any] = print,
) -> dict[str, Any]:
    """Runs every experiment of the paper, and returns what it writes to results.json.

    Called again, it resumes, or changes nothing if it has finished. docs/reproduce.md has more.

    Args:
        workdir: A new or empty folder, or one that holds this same sweep.
        config: A result of `hebbjax.get_sweep_config`, or a sweep config's name.
        say: Is given each line of progress.
    """
    workdir, given = Path(workdir).expanduser(), open_recordings(recordings)
    sweep = as_config(config, get_sweep_config)
    summary = run_sweep(given, workdir, sweep, say)
    path, page = workdir / "results.json", workdir / "report.html"
    results = read_derived_json(path) or {}
    # Measured times differ from run to run, so results that still stand are not made again.
    if any(results.get(name) != value for name, value in summary.items()):
        results = complete_results(summary, given, workdir, sweep)
        page.unlink(missing_ok=True)
        write_json(path, results)
    if not page.exists():
        write_report(results, page)
    say(f"The report is {page}")
    return results
