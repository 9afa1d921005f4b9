"""Finds the functions that compilers run in an operator's place."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

_INDUCTOR = "torch._inductor.decomposition"


@functools.cache  # The engine holds no reference to the result.
def _as_dispatched(function: Callable[..., Any], op: Any) -> Callable[..., Any]:
    """The dispatcher leaves out the arguments that have their defaults."""
    defaults = {one.name: one.default_value for one in op._schema.arguments if one.has_default_value()}
    names = [one.name for one in op._schema.arguments]

    def is_default(name: str, value: Any) -> bool:
        return name in defaults and type(value) is type(defaults[name]) and value == defaults[name]

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        while args and is_default(names[len(args) - 1], args[-1]):
            args = args[:-1]
        result = function(
            *args, **{name: value for name, value in kwargs.items() if not is_default(name, value)}
        )
        if result is NotImplemented:
            raise NotImplementedError("it leaves this case to the kernel")
        return result

    return run


def find(name: str) -> list[tuple[Callable[..., Any], bool]]:
    """Each decomposition of the operator, and whether it is Inductor's own."""
    namespace, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace), base, None), overload or "default", None)
    # That import takes a second. A library that registers a decomposition there has done it already.
    inductor = importlib.import_module(_INDUCTOR) if namespace == "aten" else sys.modules.get(_INDUCTOR)
    general = decomposition_table.get(op)  # type: ignore[arg-type]
    own = inductor.decompositions.get(op) if inductor else None
    found = [(general, False), (None if own is general else own, True)]
    return [(_as_dispatched(function, op), is_own) for function, is_own in found if function is not None]
