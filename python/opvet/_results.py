"""What a Python callable returns, as a flat list for the engine."""

import dataclasses
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils import _pytree as pytree


def with_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, but for NumPy's results, which become tensors."""

    def is_numpy(result: object) -> bool:
        return hasattr(result, "__array_interface__")

    return lambda *args, **kwargs: pytree.tree_map_only(is_numpy, torch.as_tensor, function(*args, **kwargs))


def flat_results(result: Any) -> list[Any]:
    if result is None or isinstance(result, torch.Tensor | numbers.Complex | str):
        return [result]
    if isinstance(result, torch.dtype | torch.device | torch.layout):
        return [str(result)]
    if isinstance(result, torch.SymInt | torch.SymFloat | torch.SymBool):
        return ["symbolic"]  # Only in a trace. It stands for a number that cannot be compared.
    if isinstance(result, tuple | list):
        parts = list(result)
    elif isinstance(result, Mapping):
        parts = list(result.values())
    elif dataclasses.is_dataclass(result):
        parts = [getattr(result, field.name) for field in dataclasses.fields(result)]
    elif hasattr(result, "tolist"):
        parts = [result.tolist()]
    elif pytree.tree_is_leaf(result):
        raise TypeError(f"opvet cannot compare a result of type {type(result).__name__}")
    else:
        parts = pytree.tree_leaves(result)
    return [leaf for part in parts for leaf in flat_results(part)]
