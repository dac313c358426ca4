"""Writes the code of every frame, with its recording and time.

hebbjax encode --workdir=runs/a --data=games --out=codes.parquet
"""

from absl import flags

from hebbjax import cli
from hebbjax.cli import data_flags
lazy from hebbjax.report.code_files import write_codes

flags.adopt_module_key_flags(data_flags)
_WORKDIR = flags.DEFINE_string("workdir", None, "A run that has an encoder.", required=True)
_OUT = flags.DEFINE_string(
    "out", None, "A table (.parquet, .csv), arrays (.npz) or the codes alone (.npy).", required=True
)
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace a file that holds something else.")


def main() -> None:
    print(write_codes(_WORKDIR.value, data_flags.open_data(), _OUT.value, _OVERWRITE.value))


if __name__ == "__main__":
    cli.run(main)
