"""From replays to a work directory that holds a win predictor."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from hebbjax.data import Recording
from hebbjax.data.space import Space
from hebbjax.data.stored import Stored
from hebbjax.data.windows import spread
from hebbjax.errors import InputError
from hebbjax.files import exit_on_sigterm
from hebbjax.kernels import as_rule
from hebbjax.training import workdir as workdirs
from hebbjax.training.configs import as_config
from hebbjax.training.loop import run_stage
from hebbjax.training.stages.encoder import hebbian_stage
from hebbjax.training.stages.feeding import Feeder
from hebbjax.win import features, loading
from hebbjax.win.configs import check_win_config, get_win_config
from hebbjax.win.games import Game, Replays, load_timeline, read_decided_games, save_timeline
from hebbjax.win.model import WinModel
from hebbjax.win.stages import Samples, WinData, win_stage

_ENCODER_GAMES = 50


@exit_on_sigterm()
def win_train(
    replays: Replays,
    workdir: str | Path,
    config: ConfigDict | str = "default",
    *,
    say: Callable[[str], Any] = print,
) -> WinModel:
    """Trains a win predictor in `workdir`. Called again, it resumes or changes nothing.

    Args:
        replays: Files and folders. All games between two players stay on one side of the split.
        config: A result of `hebbjax.get_win_config`, or a config's name.
        say: Is told which replays are left out and why, and how the rest are split.
    """
    workdir = Path(workdir).expanduser()
    config = as_config(config, get_win_config)
    check_win_config(config)
    games = read_decided_games(replays, say)
    pairs = shuffled_pairs(games, config.split_seed)
    held = max(1, round(config.held_out_share * len(pairs))) if config.held_out_share else 0
    if held >= len(pairs):
        raise InputError(
            f"{len(pairs)} pair(s) of opponents are too few to hold some out; bring more replays, "
            "or pass --config.held_out_share=0"
        )
    train, test = split_by_pairs(games, pairs[:held])
    model = train_on_games(train, test, workdir, config)
    say(f"Trained on {len(train)} games, with {len(test)} held out.")
    return model


def shuffled_pairs(games: Sequence[Game], seed: int) -> list[str]:
    pairs = sorted({game.timeline.opponents for game in games})
    return np.random.default_rng(seed).permutation(pairs).tolist()


def split_by_pairs(games: Sequence[Game], held: Sequence[str]) -> tuple[list[Game], list[Game]]:
    """The games of the other pairs of opponents, and those of the `held` ones."""
    test = [game for game in games if game.timeline.opponents in held]
    return [game for game in games if game.timeline.opponents not in held], test


def train_on_games(
    train: Sequence[Game], test: Sequence[Game], workdir: Path, config: ConfigDict
) -> WinModel:
    data = [
        {"name": game.name, "digest": game.digest, "test_only": test_only}
        for games, test_only in ((train, False), (test, True))
        for game in games
    ]
    run = workdirs.describe(config, {"data": data})
    workdirs.check_available(workdir, run)
    if not workdirs.is_finished(workdir):
        with workdirs.claim(workdir, run):
            for game in test:
                save_timeline(game.timeline, workdir / workdirs.TEST / f"{game.digest}.npz")
            workdirs.save_model(workdir, _run_stages(train, test or train, workdir, config))
    return loading.load_win_model(workdir)


def load_test_games(workdir: Path) -> list[Game]:
    held = [data for data in workdirs.read_run(workdir)["data"] if data["test_only"]]
    if not held or not (workdir / workdirs.TEST).is_dir():
        raise InputError("this win predictor has no held-out games; name some with --replays")
    return [
        Game(d["name"], d["digest"], load_timeline(workdir / workdirs.TEST / f"{d['digest']}.npz"))
        for d in held
    ]


def _run_stages(
    train: Sequence[Game], held_out: Sequence[Game], workdir: Path, config: ConfigDict
) -> dict[str, Any]:
    keys = jax.random.split(jax.random.key(config.seed), (2, 2))
    model = WinModel(config, {})
    if config.code:
        sets = _sets(train)  # Some rules keep their best epoch, which held-out games must not pick.
        frames = Feeder(sets, sets, Space((0, 0), 1, "", None))
        stage = hebbian_stage(config.encoder, frames, as_rule(config.encoder.rule), keys[0, 0])
        model.params["encoder"] = run_stage(stage, workdir, keys[0, 1])
    x, won = _samples(model, train)
    held_x, held_won = (x, won) if held_out is train else _samples(model, held_out)
    # The default's inputs are differences. Centring them would break its symmetry.
    centre = x.mean(axis=0) * (config.model == "win_paper")
    size = np.sqrt(np.mean((x - centre) ** 2, axis=0))
    groups = model.inputs(train[0].timeline)
    prior = [np.full(g.shape[1], features.PRIOR_SCALES.get(n, 1)) for n, g in groups.items()]
    scaling = centre, np.where(size > 1e-6, size, 1), np.concatenate(prior)
    model.params["scaling"] = [part.astype(np.float32) for part in scaling]
    parts = jax.device_put([(model.scale(x), won), (model.scale(held_x), held_won)])
    data = WinData(Samples(*parts[0]), Samples(*parts[1]), len(train))
    stage = win_stage(config, data, keys[1, 0])
    return model.params | {"win": run_stage(stage, workdir, keys[1, 1])}


def _samples(model: WinModel, games: Sequence[Game]) -> tuple[Any, Any]:
    """The default is symmetric, so a game's second side would teach it nothing new."""
    x, won = [], []
    for game in games:
        for side in range(2 if model.config.model == "win_paper" else 1):
            x.append(np.hstack(list(model.inputs(game.timeline, side).values()), dtype=np.float32))
            won.append(np.full(len(x[-1]), game.timeline.winner == side + 1, np.float32))
    return np.concatenate(x), np.concatenate(won)


def _sets(games: Sequence[Game]) -> list[Stored]:
    chosen = (games[index].timeline for index in spread(np.arange(len(games)), _ENCODER_GAMES))
    return [Stored.of(Recording.from_frames(features.side_sets(game))) for game in chosen]
