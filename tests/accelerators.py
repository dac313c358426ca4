"""What can be known of a program for a GPU or TPU without its compiler."""

import re

import jax

# A loop whose condition compares its counter with a constant, as `lax.scan` makes it.
_COUNTED_LOOP = re.compile(r"cond \{\n\s*%\w+ = stablehlo\.compare LT, %iterArg\w*, %c(_\d+)?,")


def assert_host_never_waits(function, platform, *arguments):
    program = jax.export.export(function, platforms=[platform])(*arguments).mlir_module()
    open_loops = program.count("stablehlo.while") - len(_COUNTED_LOOP.findall(program))
    open_loops -= program.count("func.func private @chlo.scan.impl")  # A `cumsum`, of fixed length.
    assert not open_loops, "a loop makes the host wait"
    assert not re.search(r"stablehlo\.(case|if)\b", program), "a branch makes the host wait"
    assert "callback" not in program, "a callback makes the host wait"
    return program


def assert_suits_accelerator(function, platform, *arguments):
    program = assert_host_never_waits(function, platform, *arguments)
    scatters = [line for line in program.splitlines() if '"stablehlo.scatter"' in line]
    assert all("unique_indices = true" in line for line in scatters), "a scatter is contended"
