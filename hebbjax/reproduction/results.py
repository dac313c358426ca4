"""Running the paper's sweep, and gathering all that its report needs."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from hebbjax.data.stored import Stored
from hebbjax.evaluation.timing import device_name
from hebbjax.reproduction import tables
from hebbjax.reproduction.cell_scores import cell_scores
from hebbjax.reproduction.claims import judge_claims
from hebbjax.reproduction.configs import cell_configs, get_sweep_config, seeds_of
from hebbjax.reproduction.costs import compare_costs
from hebbjax.reproduction.exhibits import make_exhibits
from hebbjax.reproduction.sweep import train_all
from hebbjax.reproduction.sweep_scores import SweepScores
from hebbjax.training import loading
from hebbjax.training import workdir as workdirs
from hebbjax.training.configs import flatten
from hebbjax.training.runs import Run

FORMAT_VERSION = 1

_CELLS = "cells"
_CPU_GRID = 128


def run_sweep(
    recordings: Sequence[Stored], workdir: Path, sweep: ConfigDict, say: Callable[[str], Any]
) -> dict[str, Any]:
    """Trains and scores what is missing. The result is the part of the results that this fixes."""
    runs = {
        _folder(workdir, seed, cell): Run.plan(recordings, config)
        for seed in seeds_of(sweep)
        for cell, config in cell_configs(sweep, seed).items()
    }
    if not (workdir / _CELLS).is_dir():
        workdirs.check_unused(workdir)
    if sweep.convlstm.size > _CPU_GRID and jax.default_backend() == "cpu":
        say("This ConvLSTM takes days on a CPU. The configs quick and two_hours are made for one.")
    cells: dict[str, list[dict[str, Any]]] = {}
    for folder in train_all(workdir, runs, say):
        cells.setdefault(folder.name, []).append(cell_scores(folder, runs[folder].split))
    first = next(iter(runs.values()))
    paper = dict(flatten(get_sweep_config().to_dict()))
    summary = {
        "hebbjax_results": FORMAT_VERSION,
        "config": sweep.to_dict(),
        "changed_settings": [
            {"setting": name, "paper": paper[name], "here": value}
            for name, value in flatten(sweep.to_dict())
            if value != paper[name]
        ],
        "data": [
            {name: data[name] for name in ("name", "origin", "frames")}
            for data in first.description["data"]
        ],
        "split": {name: sum(map(len, part)) for name, part in first.split._asdict().items()},
        "unit": first.space.unit,
        "spacing": first.space.spacing,
        "cells": cells,
    }
    return json.loads(json.dumps(summary))


def complete_results(
    summary: dict[str, Any], recordings: Sequence[Stored], workdir: Path, sweep: ConfigDict
) -> dict[str, Any]:
    """Adds the tables, the claims and what the pictures show to the result of `run_sweep`."""
    scores, costs = SweepScores(summary["cells"]), compare_costs(sweep)
    run = Run.plan(recordings, cell_configs(sweep, sweep.seed)["untrained"])
    return summary | {
        "device": device_name(),
        "versions": run.description["versions"],
        "tables": {
            "reconstruction": tables.reconstruction_table(scores),
            "prediction": tables.prediction_table(scores),
            "costs": tables.cost_table(costs),
        },
        "claims": judge_claims(scores, costs, sweep),
        "exhibits": make_exhibits(
            lambda cell: loading.load_forecast_model(_folder(workdir, sweep.seed, cell)), run.split
        ),
    }


def _folder(workdir: Path, seed: int, cell: str) -> Path:
    return workdir / _CELLS / f"seed-{seed}" / cell
