"""`--config=NAME` with `--config.setting=value` overrides, in any order."""

import argparse
import difflib
import sys
from collections.abc import Callable, Sequence

from absl import flags
from ml_collections import ConfigDict, config_flags

from hebbjax.errors import InputError
from hebbjax.training.configs import flatten


def define(
    get_config: Callable[[str], ConfigDict], names: Sequence[str]
) -> flags.FlagHolder[ConfigDict]:
    """Defines the flag, with the first of `names` as its default."""
    # ml_collections needs the base config first, so its name is read here.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", default=names[0])
    chosen, sys.argv[1:] = parser.parse_known_args()
    try:
        config = get_config(chosen.config)
        settings = dict(flatten(config.to_dict()))
        _check_spelling(list(settings))
    except InputError as error:
        sys.exit(f"error: {error}")
    listing = "".join(f"\n        {name}={value}" for name, value in settings.items())
    return config_flags.DEFINE_config_dict(
        "config",
        config,
        f"One of {', '.join(names)}. --config.SETTING=value changes any of:{listing}",
    )


def _check_spelling(settings: list[str]) -> None:
    """ml_collections would stop with a traceback, and would suggest only the setting's siblings."""
    for argument in sys.argv[1:]:
        flag, _, name = argument.partition("=")[0].partition(".")
        if flag.lstrip("-") in ("config", "noconfig") and name not in settings:
            elsewhere = [setting for setting in settings if setting.endswith(f".{name}")]
            guesses = elsewhere or difflib.get_close_matches(name, settings, n=1, cutoff=0)
            suggestion = " or ".join(f"--config.{guess}" for guess in guesses)
            raise InputError(f"there is no setting --config.{name}; did you mean {suggestion}?")
