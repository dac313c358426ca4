import jax
import pytest


@pytest.fixture(autouse=True)
def fully_optimised(request):
    """A CPU's form is checked as users run it. No user runs the accelerator's on a CPU."""
    is_accelerator = "each_form" in request.fixturenames and "[accelerator" in request.node.name
    jax.config.update("jax_disable_most_optimizations", is_accelerator)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(autouse=True, scope="module")
def fresh_programs():
    jax.clear_caches()
