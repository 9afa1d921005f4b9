"""Looks `module:name` up. On the command line, a name can reach only what `--import` named."""

import contextlib
import fnmatch
import importlib
import inspect
import pkgutil
import sys
from dataclasses import dataclass, field
from types import ModuleType

import torch

from opvet import _interpreting


@dataclass
class _Scope:
    is_command_line: bool = False
    roots: dict[str, ModuleType] = field(default_factory=dict)
    """What `--import` named."""
    failures: dict[str, str] = field(default_factory=dict)
    """The submodules that a pattern matches and that cannot be imported."""


scope = _Scope()


def is_function_class(thing: object) -> bool:
    """A subclass that leaves `forward` to its own subclasses is none."""
    return (
        isinstance(thing, type)
        and issubclass(thing, torch.autograd.Function)
        and thing.forward is not torch.autograd.Function.forward
    )


def _is_within_roots(module: str) -> bool:
    return "__main__" not in module.split(".") and any(
        f"{module}.".startswith(f"{root}.") for root in scope.roots
    )


def _load(name: str) -> ModuleType:
    if name in scope.roots:
        return scope.roots[name]
    if name not in sys.modules:
        with contextlib.redirect_stdout(sys.stderr):
            importlib.import_module(name)
        _interpreting.lend_kernels()
    return sys.modules[name]


def _attribute(module: ModuleType, name: str) -> object:
    if name not in vars(module):
        raise ImportError(f"{module.__name__} has no function {name}")
    return vars(module)[name]


def within_imports(name: str) -> object:
    module_name, _, attribute = name.partition(":")
    if not _is_within_roots(module_name):
        way = "" if scope.is_command_line else "; outside the command line, pass reference= instead"
        raise ImportError(f"{module_name} is not among what --import named{way}")
    thing = _attribute(_load(module_name), attribute)
    owner = getattr(thing, "__self__", None)
    origin = owner if is_function_class(owner) else thing
    if inspect.isroutine(origin) or inspect.isclass(origin):
        home = getattr(origin, "__module__", None) or "another module"
        if not _is_within_roots(home):
            raise ImportError(
                f"it is defined in {home}, which --import did not name; wrap it in a function of your own"
            )
    return thing


def subject(name: str) -> object:
    """Outside the command line, the caller's program has done the importing."""
    if scope.is_command_line:
        return within_imports(name)
    module_name, _, attribute = name.partition(":")
    if module_name not in sys.modules:
        raise ImportError(f"{module_name} has not been imported")
    return _attribute(sys.modules[module_name], attribute)


def name_in_its_module(thing: object) -> str | None:
    """`module:name`, if the module that defines it has it under its own name."""
    home, name = getattr(thing, "__module__", None) or "", getattr(thing, "__name__", "")
    module = scope.roots.get(home) or sys.modules.get(home)
    return f"{home}:{name}" if getattr(module, "__dict__", {}).get(name) is thing else None


def functions(modules: str = "*") -> list[str]:
    """The Functions of the imported modules that match, under the names that those give them."""
    loaded = {**sys.modules, **scope.roots}
    found: dict[object, str] = {}
    for name, module in sorted(loaded.items()):
        if _matches(name, modules) and (_is_within_roots(name) or not scope.is_command_line):
            for attribute, thing in list(getattr(module, "__dict__", {}).items()):
                if issubclass(type(thing), type) and is_function_class(thing) and thing.__module__ == name:
                    found.setdefault(thing, name_in_its_module(thing) or f"{name}:{attribute}")
    return sorted(found.values())


def _matches(module: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(module, pattern) or module == pattern.removesuffix(".*")


def _load_submodules(package: ModuleType, prefix: str) -> None:
    """Those whose names start so, or lead to such."""
    for found in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
        if _is_within_roots(found.name) and (
            found.name.startswith(prefix) or prefix.startswith(f"{found.name}.")
        ):
            try:
                module = _load(found.name)
            except (Exception, SystemExit) as error:
                scope.failures[found.name] = f"{type(error).__name__}: {error}".splitlines()[0]
            else:
                _load_submodules(module, prefix)


def functions_matching(pattern: str) -> list[str]:
    """Imports the submodules that the pattern may mean."""
    modules, _, attribute = pattern.partition(":")
    prefix = modules[: min((modules.index(sign) for sign in "*?[" if sign in modules), default=len(modules))]
    if prefix == modules and _is_within_roots(modules):
        _load(modules)
    elif prefix != modules:
        for root in list(scope.roots.values()):
            _load_submodules(root, prefix)
    return [name for name in functions(modules) if fnmatch.fnmatchcase(name.partition(":")[2], attribute)]


def notes() -> list[str]:
    return [f"{name} was left out, as it cannot be imported: {why}" for name, why in scope.failures.items()]
