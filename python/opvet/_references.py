"""Finds the function that a spec names as a reference, and calls references."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from opvet import _named
from opvet._imported import within_imports
from opvet._modules import reference_with
from opvet._results import flat_results, with_tensors


@functools.cache  # The engine holds no reference to the result.
def find(name: str) -> Callable[..., Any]:
    function = within_imports(name)
    if not callable(function):
        raise ImportError("{} has no function {}".format(*name.split(":")))
    return function


def _takes(function: Callable[..., Any], parameter: str) -> bool:
    try:
        return parameter in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


def call(
    function: Callable[..., Any],
    subject: str,
    args: list[Any],
    kwargs: dict[str, Any],
    outs: dict[str, Any],
    held: dict[str, torch.Tensor],
) -> list[Any]:
    """A function without a parameter for an `out` returns that result instead."""
    kwargs |= {name: out for name, out in outs.items() if _takes(function, name)}
    if subject in _named.described:
        args, kwargs = _named.described[subject].as_passed(args, kwargs)
    if held:
        function = reference_with(function, _named.described[subject].target, held)
    return flat_results(with_tensors(function)(*args, **kwargs))
