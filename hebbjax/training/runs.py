"""A training run before it starts: its split, its space and its stages."""

import dataclasses
import itertools
import logging
import pkgutil
from collections.abc import Callable, Sequence
from typing import Self

import jax
import numpy as np
from jaxtyping import Array, Key, PRNGKeyArray, PyTree
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data.copies import Fingerprints, find_copies
from hebbjax.data.space import Space, align, check_same_units
from hebbjax.data.splits import Split, split_chunks, split_separated
from hebbjax.data.stored import Stored, deal_shards
from hebbjax.errors import InputError
from hebbjax.kernels.rules import RULES
from hebbjax.models.model import Params
from hebbjax.training import custom_rules
from hebbjax.training import workdir as workdirs
from hebbjax.training.catalogue import model_entry
from hebbjax.training.configs import check_config
from hebbjax.training.stages.feeding import Feeder
from hebbjax.training.stages.stage import Setup, Stage

_LOG = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Run:
    """Checked and ready to start.

    Attributes:
        seen: The frames that are not held out for testing, those that thinning skips included.
        description: What run.json will hold.
    """

    config: ConfigDict
    split: Split
    space: Space
    rule: kernels.Rule | None
    seen: Fingerprints
    description: workdirs.Description

    @classmethod
    def plan(
        cls,
        recordings: Sequence[Stored],
        config: ConfigDict,
        rule: kernels.RuleLike | None = None,
        validation: Sequence[Stored] = (),
        test: Sequence[Stored] = (),
    ) -> Self:
        check_config(config := custom_rules.with_rule_named(config, rule))
        has_encoder = any(stage.name == "encoder" for stage in model_entry(config.model).stages)
        if rule and not has_encoder:
            raise InputError(f"a learning rule was given, but the {config.model} has no encoder")
        found = custom_rules.find_rule(config.encoder.rule, rule) if has_encoder else None
        settings, window = config.data, config.data.observe + config.data.horizon
        if takes_sets := config.model == "encoder":
            window = 1
        parts = _without_copies(recordings, validation, test)
        unthinned = [recording for part in parts for recording in part]
        if takes_sets and not settings.spacing:
            check_same_units(unthinned)
        is_thinned = not settings.mixed and (settings.spacing or not takes_sets)
        aligned = iter(align(unthinned, settings.spacing, window) if is_thinned else unthinned)
        parts = [list(itertools.islice(aligned, len(part))) for part in parts]
        given = [recording for part in parts for recording in part]
        if validation or test:
            split = split_separated(parts[0], window, validation=parts[1], test=parts[2])
        elif settings.split == "chunks":
            split = split_chunks(given, window, settings.split_seed)
        else:
            split = split_separated(given, window)
        for name, part in (("training", split.train), ("validation", split.validation)):
            if not deal_shards(part):
                raise InputError(f"the {name} frames hold no points")
        space = Space.fit([recording.load() for recording in deal_shards(split.train)[0]])
        if settings.mixed:
            space = space.for_any_data()
            for recording in given:
                space.admit(recording)
        if config.model == "convlstm" and space.dim != 2:
            raise InputError(f"the ConvLSTM takes 2-D points, not {space.dim}-D")
        fingerprint = []
        if found and config.encoder.rule not in RULES:
            fingerprint = custom_rules.fingerprint(found, config.encoder, space.dim)
        description = workdirs.describe_run(config, given, split, space, fingerprint)
        if validation or test:
            description["explicit_split"] = tuple(map(len, parts))
        learned = [whole for whole, r in zip(unthinned, given, strict=True) if r not in split.test]
        seen = np.setdiff1d(
            *(np.concatenate([r.fingerprints for r in part]) for part in (learned, split.test))
        )
        return cls(config, split, space, found, seen, description)


def stage_keys(config: ConfigDict) -> Key[Array, "stages 2"]:
    """For each stage, the key of its start and the key of its steps."""
    return jax.random.split(jax.random.key(config.seed), (len(model_entry(config.model).stages), 2))


def run_stages(
    runs: Sequence[Run], train: Callable[[list[Stage], list[PRNGKeyArray]], list[PyTree]]
) -> list[Params]:
    """Takes runs that differ only by seed through their stages, and returns their parameters.

    `train` is given one stage of every run, with the keys for its steps.
    """
    entries = model_entry(runs[0].config.model).stages
    keys = [stage_keys(run.config) for run in runs]
    results: list[Params] = [{} for _ in runs]
    for index, entry in enumerate(entries):
        build, built = pkgutil.resolve_name(entry.builder), []
        for run, params, key in zip(runs, results, keys, strict=True):
            feeder = Feeder(run.split.train, run.split.validation, run.space)
            built.append(build(Setup(run.config, feeder, params, key[index, 0], run.rule)))
        if isinstance(first := built[0], Stage):
            trained = train(built, [key[index, 1] for key in keys])
            built = [new if first.is_joint else {entry.name: new} for new in trained]
        results = [params | new for params, new in zip(results, built, strict=True)]
    return results


def _without_copies(*parts: Sequence[Stored]) -> list[list[Stored]]:
    """Frames given twice are kept once, or they could be both trained and tested on."""
    distinct = [{r.positions_digest: r for r in part}.values() for part in parts]
    given = [(number, recording) for number, part in enumerate(distinct) for recording in part]
    copies = find_copies([recording.fingerprints for _, recording in given])
    firsts: dict[str, int] = {}
    for index, (_, recording) in enumerate(given):
        if (first := firsts.setdefault(recording.positions_digest, index)) != index:
            copies[index] = first, np.zeros(len(recording), bool)
    kept: list[list[Stored]] = [[] for _ in parts]
    for index, (number, recording) in enumerate(given):
        if index not in copies:
            kept[number].append(recording)
            continue
        source, own_frames = copies[index]
        if given[source][0] != number:
            earlier, later = (given[i][1].name for i in sorted((index, source)))
            raise InputError(f"{later} is held out, but has the same positions as {earlier}")
        repeated = np.count_nonzero(~own_frames)
        _LOG.warning("%s: %d frames repeat others, and are used once", recording.name, repeated)
        if recording.counts[own_frames].any():
            kept[number].append(recording.select(own_frames))
    return kept
