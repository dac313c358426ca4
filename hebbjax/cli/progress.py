"""Showing the `hebbjax` logger's lines in a command."""

import logging
import sys

from tqdm import tqdm


class _AboveBars(logging.StreamHandler):
    """Writes the bare message above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=self.stream)
        self.flush()


def show_progress(*, on_stderr: bool = False) -> None:
    """Every command starts with this. One whose stdout is a table or JSON asks for stderr."""
    logger = logging.getLogger("hebbjax")
    logger.setLevel(logging.INFO)
    logger.handlers = [_AboveBars(sys.stderr if on_stderr else sys.stdout)]
    logger.propagate = False  # absl's handler on the root logger would repeat each line.
