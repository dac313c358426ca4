import subprocess
import sys

import pytest

BINARY = """
import logging
from hebbjax import cli

def main():
    {first}
    logger = logging.getLogger("hebbjax.anything")
    logger.debug("detail")
    logger.info("100% done")
    logger.warning("left out")

cli.run(main)
"""
LINES = "100% done\nleft out\n"


@pytest.mark.parametrize(
    ("first", "streams"),
    [("pass", (LINES, "")), ("cli.show_progress(on_stderr=True)", ("", LINES))],
)
def test_a_command_shows_each_line_plainly_and_once(first, streams):
    command = [sys.executable, "-c", BINARY.format(first=first)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == streams
