"""Summarises recordings and tables, as hebbjax reads them, and draws one.

hebbjax inspect --data=game.csv --out=game.png
hebbjax inspect --data='games/*.npz' --json
"""

from absl import flags

from hebbjax import cli
from hebbjax.cli import data_flags
from hebbjax.data.summary import format_summary
lazy from hebbjax.report.recording_picture import write_picture

flags.adopt_module_key_flags(data_flags)
_JSON = flags.DEFINE_bool("json", False, "Print one JSON object.")
_OUT = flags.DEFINE_string("out", None, "A picture of the recording to write: .png or .pdf.")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Replace --out if it holds something else.")


def main() -> None:
    recordings = data_flags.read()
    if _OUT.value:
        write_picture(recordings, _OUT.value, overwrite=_OVERWRITE.value)
    print(format_summary(recordings, as_json=_JSON.value))


if __name__ == "__main__":
    cli.run(main)
