"""Copies a run for others to use, without its data, the data's names, or this machine's.

hebbjax share --workdir=runs/a --out=public/a
"""

from absl import flags

import hebbjax
from hebbjax import cli

_WORKDIR = flags.DEFINE_string("workdir", None, "A run, or a folder of runs.", required=True)
_OUT = flags.DEFINE_string("out", None, "A new folder for the copy.", required=True)


def main() -> None:
    copies = hebbjax.share(_WORKDIR.value, _OUT.value)
    print(f"Copied {len(copies)} run(s) to {_OUT.value}")


if __name__ == "__main__":
    cli.run(main)
