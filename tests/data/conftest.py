import pytest


@pytest.fixture
def real_file(real_data):
    """Finds a file of the public data, or skips: `hebbjax download` does not write them all."""

    def find(name):
        if not (real_data / name).is_file():
            pytest.skip(f"no {name} in {real_data}")
        return real_data / name

    return find


@pytest.fixture
def progress(caplog):
    """The lines that a command would show."""
    caplog.set_level("INFO", "hebbjax")
    return caplog
