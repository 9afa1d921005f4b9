"""Hands an operator or a Python callable, with its arguments, to the engine."""

import dataclasses
import inspect
import numbers
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef
from torch._ops import OpOverload, OpOverloadPacket
from torch.utils import _pytree as pytree
from torch.utils._device import DeviceContext
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from opvet._engine import engine
from opvet._releases import prepare_for_threads
from opvet._report import Finding, Outcome, Report

prepare_for_threads()

Compare = Callable[[torch.Tensor, torch.Tensor], str | None]


def operator_name(op: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str | None:
    """None for a callable that is not the dispatcher's."""
    if isinstance(op, str):
        return op
    if isinstance(op, CustomOpDef):
        return op._qualname
    if isinstance(op, OpOverload):
        return str(op.name())
    if isinstance(op, OpOverloadPacket):
        overloads = op.overloads()
        name = op._qualified_op_name
        return (
            f"{name}.{torch._C._jit_resolve_packet(name, *args, **kwargs) if overloads[1:] else overloads[0]}"
        )
    return None


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def run_checks(
    op: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None,
    options: "engine.CheckOptions",
    only_check: str = "",
    compare: Compare | None = None,
    reference: Callable[..., Any] | None = None,
) -> Report:
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple or a list, not {type(args).__name__}")
    args, kwargs = tuple(args), dict(kwargs or {})
    _refuse_subclasses(pytree.tree_leaves((args, kwargs)))
    _warn_of_modes()
    name = operator_name(op, args, kwargs)
    if name is not None:
        found = engine.check_operator(name, args, kwargs, options, only_check, compare, reference)
    elif callable(op):
        tensors, function = _over_tensors(op, args, kwargs)
        plain = None if reference is None else _over_tensors(with_tensors(reference), args, kwargs)[1]
        found = engine.check_function(name_of(op), function, tensors, options, only_check, compare, plain)
    else:
        raise TypeError(f"expected an operator or a callable, not {type(op).__name__}")
    passed, findings, checks, text = found
    outcomes = {check: Outcome(*outcome) for check, outcome in checks.items()}
    return Report(passed, tuple(Finding(*finding) for finding in findings), outcomes, text)


def _refuse_subclasses(leaves: list[Any]) -> None:
    for leaf in leaves:
        if isinstance(leaf, torch.Tensor) and type(leaf) not in (torch.Tensor, torch.nn.Parameter):
            raise TypeError(
                f"an argument is a {type(leaf).__name__}, a tensor subclass that the checks would bypass; "
                "pass a plain tensor"
            )


def _warn_of_modes() -> None:
    modes = [*_get_current_dispatch_mode_stack(), *torch.overrides._get_current_function_mode_stack()]
    names = [type(mode).__name__ for mode in modes if not isinstance(mode, DeviceContext)]
    if names:
        warnings.warn(
            f"opvet checks on a thread of its own, outside {', '.join(names)}; "
            "to check under a mode, enter it within a callable",
            stacklevel=4,
        )


def _positional_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except (TypeError, ValueError):
        names = []
    return [names[i] if i < len(names) else f"arg{i}" for i in range(count)]


def _over_tensors(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[dict[str, torch.Tensor], Callable[[list[torch.Tensor]], list[Any]]]:
    """The call's tensors by name, and the call as a function of them alone."""
    names = [*_positional_names(function, len(args)), *kwargs]
    paths, structure = pytree.tree_flatten_with_path([*args, *kwargs.values()])
    leaves = [leaf for _, leaf in paths]
    places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    tensors: dict[str, torch.Tensor] = {}
    for place in places:
        argument, *within = paths[place][0]
        name = names[argument.idx] + "".join(map(str, within))  # type: ignore[attr-defined]
        tensors[name + "'" if name in tensors else name] = leaves[place]

    def call(replacements: list[torch.Tensor]) -> list[Any]:
        current = list(leaves)
        for place, tensor in zip(places, replacements, strict=True):
            current[place] = tensor
        values = pytree.tree_unflatten(current, structure)
        return flat_results(
            function(*values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))
        )

    return tensors, call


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


def words(given: str | Sequence[str]) -> list[str]:
    """`"a,b"` and `["a", "b"]` alike."""
    parts = ",".join([given] if isinstance(given, str) else given).split(",")
    return [part.strip() for part in parts if part.strip()]
