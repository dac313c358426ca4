"""The table of models. To add one, write its class and its stages, and list it in `MODELS`.

Code is named and not imported, so that flags are read without JAX.
"""

from typing import NamedTuple

from hebbjax.errors import InputError

type Setting = bool | int | float | str | tuple[int, ...]


class StageEntry(NamedTuple):
    """One step of training.

    Attributes:
        name: Its section of the config, and its key in a model's `params`.
        builder: A function from a `Setup` to a `Stage`, as "module:name".
        settings: The defaults of its section, with `steps` and `epoch_steps` among them.
        scheduled: Whether a step's learning rate depends on the number of steps.
    """

    name: str
    builder: str
    settings: dict[str, Setting]
    scheduled: bool = False


class ModelEntry(NamedTuple):
    """A subclass of `Model`, as "module:name", and its stages in order."""

    model: str
    stages: tuple[StageEntry, ...]


_ENCODER = StageEntry(
    "encoder",
    "hebbjax.training.stages.encoder:encoder_stage",
    {
        "widths": (32, 128, 256),
        "k": 5,
        "winners": "distance",
        "rule": "competitive",
        "votes": 1,
        "ground": 0.05,
        "position": 1.0,
        "surroundings": 0.0,
        "density": 0.0,
        "owners": 0.0,
        "types": 0.0,
        "data_share": 1.0,
        "steps": 2_200,
        "epoch_steps": 550,
        "batch_size": 16,
        "learning_rate": 0.01,
    },
)
_DECODER = StageEntry(
    "decoder",
    "hebbjax.training.stages.decoding:decoder_stage",
    {
        "widths": (256, 128, 32),
        "steps": 11_000,
        "epoch_steps": 550,
        "batch_size": 16,
        "learning_rate": 5e-4,
    },
)
_FORECASTER = StageEntry(
    "forecaster",
    "hebbjax.training.stages.forecaster:forecaster_stage",
    {
        "recall": "memory",
        "neurons": 2_048,
        "width": 96,
        "memory": 500,
        "views": 8,
        "unlabelled_share": 0.6,
        "short_share": 0.25,
        "noise": 0.0,
        "knee": 0.15,
        "stop_at_exits": True,
        "example_points": 300_000,
        "steps": 2_000,
        "epoch_steps": 250,
        "batch_size": 8,
        "learning_rate": 0.01,
        "weight_decay": 0.1,
        "dropout": 0.15,
        "members": 4,
        "code": "frozen",
        "track_weight": 0.1,
    },
    scheduled=True,
)
_TRAILS = _FORECASTER._replace(builder="hebbjax.training.stages.trails:trails_stage")
_LSTM = StageEntry(
    "lstm",
    "hebbjax.training.stages.decoding:lstm_stage",
    {
        "width": 64,
        "steps": 10_000,
        "epoch_steps": 100,
        "patience": 10,
        "batch_size": 16,
        "decoded_frames": 4,
        "learning_rate": 5e-4,
    },
)
_CONV_LSTM = StageEntry(
    "convlstm",
    "hebbjax.training.stages.conv_lstm:conv_lstm_stage",
    {
        "size": 256,
        "channels": 32,
        "kernel": 7,
        "steps": 4_400,
        "epoch_steps": 44,
        "batch_size": 4,
        "learning_rate": 2e-3,
    },
)

MODELS = {
    "forecaster": ModelEntry(
        "hebbjax.models.forecaster.model:Forecaster", (_ENCODER, _DECODER, _FORECASTER)
    ),
    "forecaster_only": ModelEntry("hebbjax.models.forecaster.model:Forecaster", (_FORECASTER,)),
    "encoder": ModelEntry("hebbjax.models.model:EncoderModel", (_ENCODER,)),
    "trails": ModelEntry(
        "hebbjax.models.trails.model:TrailForecaster", (_ENCODER, _DECODER, _TRAILS)
    ),
    "paper": ModelEntry("hebbjax.models.paper_model:PaperModel", (_ENCODER, _DECODER, _LSTM)),
    "convlstm": ModelEntry("hebbjax.models.frame_model:FrameModel", (_CONV_LSTM,)),
}


def model_entry(name: str) -> ModelEntry:
    if name not in MODELS:
        raise InputError(f"config.model must be one of {tuple(MODELS)}, not {name!r}")
    return MODELS[name]


def all_stages() -> dict[str, StageEntry]:
    return {stage.name: stage for entry in MODELS.values() for stage in entry.stages}
