import jax
import pytest


@pytest.fixture(autouse=True, scope="module")
def fully_optimised():
    """The kernels are checked as users run them."""
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()
    yield
    jax.config.update("jax_disable_most_optimizations", True)
