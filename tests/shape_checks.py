"""An import hook that checks annotated types and shapes on every call, during tests only.

It stands in for jaxtyping's own hook, which fails on Python 3.15.
"""

import ast
import dataclasses
import functools
import sys
from importlib.machinery import PathFinder, SourceFileLoader

from beartype import beartype
from jaxtyping import jaxtyped


def install(*packages):
    """Checks every function, method and dataclass of `packages` and their modules."""
    if early := [name for name in packages if name in sys.modules]:
        raise RuntimeError(f"{early} would go unchecked, being imported already")
    sys.meta_path.insert(0, _Finder(packages))


def checked(target):
    if isinstance(target, type):
        if dataclasses.is_dataclass(target) and "__init__" in vars(target):
            target.__init__ = checked(target.__init__)
        return target

    # Annotations are read at the first call, since they may name what is defined later.
    with_checks = functools.cache(lambda: jaxtyped(target, typechecker=beartype))

    @functools.wraps(target)
    def call(*args, **kwargs):
        __tracebackhide__ = True
        return with_checks()(*args, **kwargs)

    return call


@dataclasses.dataclass
class _Finder:
    packages: tuple[str, ...]

    def find_spec(self, name, path=None, target=None):
        if not any(f"{name}.".startswith(f"{package}.") for package in self.packages):
            return None
        if spec := PathFinder.find_spec(name, path, target):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module):
        """Compiles from source each time, so that no checks get into the cached bytecode."""
        tree = ast.parse(self.get_data(self.path), self.path)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                decorator = ast.copy_location(ast.Name("__checked__"), node)
                # A class must be a dataclass first. A function is checked before `jax.jit`,
                # `jax.custom_jvp` or `property` turns it into something else.
                place = 0 if isinstance(node, ast.ClassDef) else len(node.decorator_list)
                node.decorator_list.insert(place, decorator)
        module.__checked__ = checked
        exec(compile(tree, self.path, "exec"), vars(module))
