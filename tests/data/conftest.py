import pytest


@pytest.fixture
def progress(caplog):
    """The lines that a command would show."""
    caplog.set_level("INFO", "hebbjax")
    return caplog
