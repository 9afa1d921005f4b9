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
def _declining_loudly(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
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
    return [(_declining_loudly(function), is_own) for function, is_own in found if function is not None]
