"""Making the game's protocol, and so pysc2, importable with a current protobuf.

s2clientprotocol ships code from a 2017 compiler, which protobuf 4 and later refuse to run. Each of
its modules also holds its whole definition as one literal, from which it can be built anew. The
usual workaround, protobuf's pure-Python mode, is far slower and is too late once Orbax is loaded.
"""

import ast
import importlib
import sys
from pathlib import Path
from types import ModuleType

lazy import s2clientprotocol
lazy from absl import flags
lazy from google.protobuf import descriptor_pb2, descriptor_pool
lazy from google.protobuf.internal import builder

from hebbjax.errors import InputError

_INSTALL = 'in a clone of hebbjax, run: pip install ".[sc2]" && pip install --no-deps pysc2==4.0.0'


def import_pysc2(name: str) -> ModuleType:
    """Imports `pysc2.<name>`, ready for use whether or not the program has parsed absl flags."""
    try:
        importlib.import_module("pysc2")
        import_messages("sc2api")  # It depends on all the others.
        module = importlib.import_module(f"pysc2.{name}")
    except ModuleNotFoundError as error:
        raise InputError(f"playing a replay needs the module {error.name}; {_INSTALL}") from error
    flags.FLAGS.mark_as_parsed()  # pysc2 reads its own flags; their defaults are what we want.
    return module


def import_messages(name: str) -> ModuleType:
    """Imports `s2clientprotocol.<name>_pb2`, after which a plain import finds it too."""
    module_name = f"s2clientprotocol.{name}_pb2"
    if module_name in sys.modules:
        return sys.modules[module_name]
    definition = _definition(Path(s2clientprotocol.__path__[0]) / f"{name}_pb2.py")
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(definition).dependency:
        import_messages(Path(dependency).stem)
    descriptor = descriptor_pool.Default().AddSerializedFile(definition)
    module = ModuleType(module_name)
    vars(module)["DESCRIPTOR"] = descriptor
    builder.BuildMessageAndEnumDescriptors(descriptor, vars(module))
    builder.BuildTopDescriptorsAndMessages(descriptor, module_name, vars(module))
    sys.modules[module_name] = module
    setattr(s2clientprotocol, f"{name}_pb2", module)
    return module


def _definition(source: Path) -> bytes:
    """The bytes in `serialized_pb=_b('...')`."""
    literal = next(
        node.value.args[0]
        for node in ast.walk(ast.parse(source.read_bytes()))
        if isinstance(node, ast.keyword)
        and node.arg == "serialized_pb"
        and isinstance(node.value, ast.Call)
    )
    return ast.literal_eval(literal).encode("latin1")
