"""From recordings to a finished work directory."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.data import Recording, read_recordings
from hebbjax.data.space import Space, align
from hebbjax.data.splits import Split, sample_frames, split_chunks, split_separated
from hebbjax.errors import InputError
from hebbjax.models.encoder import Encoder
from hebbjax.models.model import Model
from hebbjax.training import workdir as workdirs
from hebbjax.training.batches import FrameTable
from hebbjax.training.configs import check_config, get_config
from hebbjax.training.conv_lstm_stage import conv_lstm_stage
from hebbjax.training.decoding_stages import decoder_stage, end_to_end_stage, lstm_stage, with_codes
from hebbjax.training.forecaster_stage import forecaster_stage
from hebbjax.training.hebbian_stage import hebbian_stage, random_weights
from hebbjax.training.loop import Stage, run_stage

Data = Recording | str | Path | Sequence[Recording | str | Path]
"""Recordings, or the paths, folders and globs of their files."""


def train(
    recordings: Data,
    workdir: str | Path,
    config: ConfigDict | str = "default",
    *,
    rule: kernels.Rule | None = None,
) -> Model:
    """Trains a model in `workdir` and returns it.

    Called again with the same arguments, it resumes, or changes nothing if the run is finished.

    Args:
        recordings: What to learn from. `config.data.split` says which frames are held out.
        workdir: A new or empty folder, or one that holds this same run.
        config: A result of `hebbjax.get_config`, or a config's name.
        rule: A learning rule for the encoder, in place of `config.encoder.rule`.

    Raises:
        InputError: If the data or config cannot be used, or `workdir` holds anything else.
    """
    config = get_config(config) if isinstance(config, str) else config
    check_config(config)
    return Run.plan(as_recordings(recordings), config, rule).train(Path(workdir).expanduser())


@dataclasses.dataclass(frozen=True)
class Run:
    """A training run, checked and ready to start. `description` is what run.json will hold."""

    config: ConfigDict
    split: Split
    space: Space
    rule: kernels.Rule | None
    description: dict[str, Any]

    @classmethod
    def plan(
        cls, recordings: Sequence[Recording], config: ConfigDict, rule: kernels.Rule | None = None
    ) -> Self:
        aligned = align(recordings, config.data.spacing)
        # A recording given twice would be both trained and tested on.
        given = list({recording.positions_digest(): recording for recording in aligned}.values())
        split = _split(given, config.data)
        space = Space.fit(split.train)
        if not any(len(recording.points) for recording in split.validation):
            raise InputError("the validation frames hold no points")
        if config.model == "convlstm" and space.dim != 2:
            raise InputError(f"the ConvLSTM takes 2-D points, not {space.dim}-D")
        if rule and (config.model == "convlstm" or config.encoder.rule == "backprop"):
            raise InputError("a learning rule was given, but this config has no Hebbian stage")
        fingerprint = _fingerprint(rule, config, space)
        description = workdirs.describe_run(config, given, split, space, fingerprint)
        return cls(config, split, space, rule, description)

    def train(self, workdir: Path) -> Model:
        workdirs.check_available(workdir, self.description)
        if not workdirs.is_finished(workdir):
            with workdirs.claim(workdir, self.description):
                workdirs.save_test_recordings(workdir, self.split.test)
                params = self.run_stages(lambda stage, key: run_stage(stage, workdir, key))
                workdirs.save_model(workdir, params)
        return workdirs.load_forecast_model(workdir)

    def run_stages(self, run: Callable[[Stage, PRNGKeyArray], Any]) -> dict[str, Any]:
        """Hands each stage to `run`, and builds the next on the parameters that it returns."""
        config, split = self.config, self.split
        keys = jax.random.split(jax.random.key(config.seed), (3, 2))
        train, validation = (FrameTable.of(part, self.space) for part in split[:2])
        if config.model == "convlstm":
            stage = conv_lstm_stage(config, split, train, validation, keys[0, 0])
            return {stage.name: run(stage, keys[0, 1])}
        params = self._train_encoder(run, train, validation, keys[0])
        weights, encoder = params["encoder"], Encoder.of(config.encoder)
        coded = [with_codes(table, encoder, weights) for table in (train, validation)]
        if config.decoder.steps or "decoder" not in params:
            params["decoder"] = run(
                decoder_stage(config, coded[0], coded[1], keys[1, 0]), keys[1, 1]
            )
        if config.model == "paper":
            stage = lstm_stage(config, split, coded[0], coded[1], params["decoder"], keys[2, 0])
        else:
            tables = train, validation
            stage = forecaster_stage(config, split, self.space, tables, weights, keys[2, 0])
        return params | {stage.name: run(stage, keys[2, 1])}

    def _train_encoder(
        self,
        run: Callable[[Stage, PRNGKeyArray], Any],
        train: FrameTable,
        validation: FrameTable,
        keys: PRNGKeyArray,
    ) -> dict[str, Any]:
        """The encoder's weights, and a decoder if one was trained with them."""
        config, settings = self.config, self.config.encoder
        if settings.data_share < 1:
            kept = sample_frames(self.split.train, settings.data_share, config.seed)
            train = FrameTable.of(kept, self.space)
        if settings.rule == "backprop":
            return dict(run(end_to_end_stage(config, train, validation, keys[0]), keys[1]))
        if settings.winners == "all":
            return {"encoder": random_weights((train.dim, *settings.widths), key=keys[0])}
        stage = hebbian_stage(config, train, validation, self.rule, keys[0])
        return {"encoder": run(stage, keys[1])}


def as_recordings(data: Data) -> list[Recording]:
    items = [data] if isinstance(data, Recording | str | Path) else data
    recordings = []
    for item in items:
        if not isinstance(item, Recording | str | Path):
            raise InputError("expected recordings or paths; wrap arrays in Recording.from_frames")
        recordings += [item] if isinstance(item, Recording) else read_recordings(item)
    if not recordings:
        raise InputError("no recordings were given")
    return recordings


def _split(recordings: Sequence[Recording], settings: ConfigDict) -> Split:
    window = settings.observe + settings.horizon
    if settings.split == "chunks":
        return split_chunks(recordings, window, settings.split_seed)
    return split_separated(recordings, window)


def _fingerprint(rule: kernels.Rule | None, config: ConfigDict, space: Space) -> str:
    """A hash of what a custom rule computes. Its name would not tell two lambdas apart."""
    if rule is None:
        return ""
    weights = kernels.init_weights((space.dim, *config.encoder.widths), key=jax.random.key(0))
    points, mask = np.zeros((2, 1, space.dim), np.float32), np.ones((2, 1), bool)
    step = kernels.hebbian_step.trace(weights, points, mask, config.encoder.k, rule=rule)
    # Lowered for the CPU everywhere, so that a run can resume on another device.
    return hashlib.sha256(step.lower(lowering_platforms=("cpu",)).as_text().encode()).hexdigest()
