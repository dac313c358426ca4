"""Fetches the public data sets, checks their hashes, and converts them to recordings.

hebbjax download --out=data
hebbjax download --out=data --sets=tournament

Running it again fetches only what is missing or damaged.
"""

from absl import flags

from hebbjax import cli
from hebbjax.data.public import download, manifest
from hebbjax.errors import InputError

_OUT = flags.DEFINE_string("out", None, "The folder for the data.")
_SETS = flags.DEFINE_list(
    "sets", ",".join(download.DEFAULT_SETS), f"Any of {', '.join(manifest.SETS)}; or all."
)
_MIRROR = flags.DEFINE_string(
    "mirror", download.GITHUB, "A server that has each file at OWNER/REPOSITORY/COMMIT/PATH."
)


def main() -> None:
    if not _OUT.value:
        raise InputError("pass --out=DIR to say where the data goes")
    download.download(_OUT.value, _SETS.value, mirror=_MIRROR.value)


if __name__ == "__main__":
    cli.run(main)
