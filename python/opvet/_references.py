"""Finds the function that a spec names as a reference, and calls references."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from opvet._subject import flat_results, with_tensors

# What `--import` named. A spec can reach nothing else.
imported: dict[str, ModuleType] = {}


def _root_of(module: str) -> str | None:
    return next((name for name in imported if f"{module}.".startswith(f"{name}.")), None)


@functools.cache  # The engine holds no reference to the result.
def find(name: str) -> Callable[..., Any]:
    module_name, _, function_name = name.partition(":")
    root = _root_of(module_name)
    if root is None or "__main__" in module_name.split("."):
        raise ImportError(
            f"{module_name} is not among what --import named; "
            "outside the command line, pass reference= instead"
        )
    module = imported.get(module_name) or importlib.import_module(module_name)
    function = vars(module).get(function_name)
    if not callable(function):
        raise ImportError(f"{module_name} has no function {function_name}")
    if inspect.isroutine(function) or inspect.isclass(function):
        home = getattr(function, "__module__", None) or "another module"
        if _root_of(home) is None and sys.modules.get(home) is not module:
            raise ImportError(
                f"it is defined in {home}, which --import did not name; wrap it in a function of your own"
            )
    return function  # type: ignore[no-any-return]


def _takes(function: Callable[..., Any], parameter: str) -> bool:
    try:
        return parameter in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


def call(
    function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], outs: dict[str, Any]
) -> list[Any]:
    """A function without a parameter for an `out` returns that result instead."""
    wanted = {name: out for name, out in outs.items() if _takes(function, name)}
    return flat_results(with_tensors(function)(*args, **kwargs, **wanted))
