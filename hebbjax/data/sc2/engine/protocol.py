"""Making the game's protocol, and so pysc2, importable with a current protobuf.

s2clientprotocol ships code from a 2017 compiler, which protobuf 4 and later refuse to run. Each of
its modules also holds its whole definition as one literal, from which it can be built anew. The
usual workaround, protobuf's pure-Python mode, is far slower and is too late once Orbax is loaded.
Modules from a current compiler, as in forks of s2clientprotocol, are imported as they are.
"""

import ast
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

lazy from absl import flags
lazy from google.protobuf import descriptor_pb2, descriptor_pool
lazy from google.protobuf.internal import builder

from hebbjax.errors import InputError

_INSTALL = 'in a clone of hebbjax, run: pip install ".[sc2]" && pip install --no-deps pysc2==4.0.0'


def import_pysc2(name: str) -> ModuleType:
    """Imports `pysc2.<name>`, ready for use whether or not the program has parsed absl flags."""
    try:
        importlib.import_module("pysc2")
        importlib.import_module("s2clientprotocol")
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
    definition = _outdated_definition(module_name)
    if definition is None:
        return importlib.import_module(module_name)
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(definition).dependency:
        import_messages(Path(dependency).stem)
    descriptor = descriptor_pool.Default().AddSerializedFile(definition)
    module = ModuleType(module_name)
    vars(module)["DESCRIPTOR"] = descriptor
    builder.BuildMessageAndEnumDescriptors(descriptor, vars(module))
    builder.BuildTopDescriptorsAndMessages(descriptor, module_name, vars(module))
    sys.modules[module_name] = module
    setattr(sys.modules["s2clientprotocol"], f"{name}_pb2", module)
    return module


def _outdated_definition(module_name: str) -> bytes | None:
    """The bytes that an old compiler passes as `serialized_pb`. None if the module has none."""
    spec = importlib.util.find_spec(module_name)
    if spec is None or spec.origin is None:
        return None
    for node in ast.walk(ast.parse(Path(spec.origin).read_bytes())):
        match node:  # The first form is `_b('...')`, for Python 2.
            case ast.keyword("serialized_pb", ast.Call(args=[ast.Constant(str(text))])):
                return text.encode("latin1")
            case ast.keyword("serialized_pb", ast.Constant(bytes(definition))):
                return definition
    return None
