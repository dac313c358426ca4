"""A training run before it starts: its split, its space and its stages."""

import dataclasses
import hashlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data.copies import Fingerprints, find_copies
from hebbjax.data.space import Space, align
from hebbjax.data.splits import Split, sample_frames, split_chunks, split_separated
from hebbjax.data.stored import Stored, deal_shards
from hebbjax.errors import InputError
from hebbjax.training import workdir as workdirs
from hebbjax.training.configs import STAGES, check_config
from hebbjax.training.conv_lstm_stage import conv_lstm_stage
from hebbjax.training.decoding_stages import decoder_stage, end_to_end_stage, lstm_stage
from hebbjax.training.feeding import Frames
from hebbjax.training.forecaster_stage import forecaster_stage
from hebbjax.training.hebbian_stage import hebbian_stage, random_weights
from hebbjax.training.stage import Stage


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
    description: dict[str, Any]

    @classmethod
    def plan(
        cls,
        recordings: Sequence[Stored],
        config: ConfigDict,
        rule: kernels.Rule | None = None,
        validation: Sequence[Stored] = (),
        test: Sequence[Stored] = (),
    ) -> Self:
        check_config(config)
        settings, window = config.data, config.data.observe + config.data.horizon
        parts = _without_copies(recordings, validation, test)
        unthinned = [recording for part in parts for recording in part]
        aligned = iter(align(unthinned, settings.spacing))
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
        if config.model == "convlstm" and space.dim != 2:
            raise InputError(f"the ConvLSTM takes 2-D points, not {space.dim}-D")
        if rule and (config.model == "convlstm" or config.encoder.rule == "backprop"):
            raise InputError("a learning rule was given, but this config has no Hebbian stage")
        fingerprint = _fingerprint(rule, config, space)
        description = workdirs.describe_run(config, given, split, space, fingerprint)
        if validation or test:
            description["explicit_split"] = tuple(map(len, parts))
        learned = [whole for whole, r in zip(unthinned, given, strict=True) if r not in split.test]
        seen = np.setdiff1d(
            *(np.concatenate([r.fingerprints for r in part]) for part in (learned, split.test))
        )
        return cls(config, split, space, rule, seen, description)

    def keys(self, name: str) -> PRNGKeyArray:
        """The stage's key for its start, and its key for its steps."""
        keys = jax.random.split(jax.random.key(self.config.seed), (3, 2))
        return keys[STAGES[self.config.model].index(name)]

    def stage(self, name: str, params: dict[str, Any]) -> Stage:
        """The named stage, given the parameters of those before it."""
        config, key = self.config, self.keys(name)[0]
        frames = Frames(self.split.train, self.split.validation, self.space)
        match name:
            case "encoder":
                if (share := config.encoder.data_share) < 1:
                    kept = sample_frames(frames.train, share, config.data.split_seed)
                    frames = dataclasses.replace(frames, train=kept)
                if config.encoder.rule == "backprop":
                    return end_to_end_stage(config, frames, key)
                return hebbian_stage(config, frames, self.rule, key)
            case "decoder":
                return decoder_stage(config, frames, params["encoder"], key)
            case "lstm":
                return lstm_stage(config, frames, params, key)
            case "forecaster":
                return forecaster_stage(config, frames, params["encoder"], key)
        return conv_lstm_stage(config, frames, key)


def run_stages(
    runs: Sequence[Run], train: Callable[[list[Stage], list[PRNGKeyArray]], list[Any]]
) -> list[dict[str, Any]]:
    """Takes runs that differ only by seed through their stages, and returns their parameters.

    `train` is given one stage of every run, with the keys for its steps.
    """
    config, encoder = runs[0].config, runs[0].config.encoder
    results: list[dict[str, Any]] = [{} for _ in runs]
    for name in STAGES[config.model]:
        if name == "encoder" and encoder.rule != "backprop" and encoder.winners == "all":
            sizes = runs[0].space.dim, *encoder.widths
            results = [{name: random_weights(sizes, key=run.keys(name)[0])} for run in runs]
        # A decoder that was trained with the encoder stays, unless a new one is asked for.
        elif name not in results[0] or config[name].steps:
            stages = [run.stage(name, params) for run, params in zip(runs, results, strict=True)]
            trained = train(stages, [run.keys(name)[1] for run in runs])
            both = name == "encoder" and encoder.rule == "backprop"
            for params, new in zip(results, trained, strict=True):
                params |= new if both else {name: new}
    return results


def _without_copies(*parts: Sequence[Stored]) -> list[list[Stored]]:
    """Frames given twice are kept once, or they could be both trained and tested on."""
    distinct = [{r.positions_digest: r for r in part}.values() for part in parts]
    given = [(number, recording) for number, part in enumerate(distinct) for recording in part]
    copies = find_copies([recording.fingerprints for _, recording in given])
    kept: list[list[Stored]] = [[] for _ in parts]
    for index, (number, recording) in enumerate(given):
        if index not in copies:
            kept[number].append(recording)
            continue
        source, own_frames = copies[index]
        if given[source][0] != number:
            earlier, later = (given[i][1].name for i in sorted((index, source)))
            raise InputError(f"{later} is held out, but has the same positions as {earlier}")
        if recording.counts[own_frames].any():
            kept[number].append(recording.select(own_frames))
    return kept


def _fingerprint(rule: kernels.Rule | None, config: ConfigDict, space: Space) -> str:
    """A hash of what a custom rule computes. Its name would not tell two lambdas apart."""
    if rule is None:
        return ""
    weights = kernels.init_weights((space.dim, *config.encoder.widths), key=jax.random.key(0))
    points, mask = np.zeros((2, 1, space.dim), np.float32), np.ones((2, 1), bool)
    step = kernels.hebbian_step.trace(weights, points, mask, config.encoder.k, rule=rule)
    # Lowered for the CPU everywhere, so that a run can resume on another device.
    return hashlib.sha256(step.lower(lowering_platforms=("cpu",)).as_text().encode()).hexdigest()
