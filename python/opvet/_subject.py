"""Hands an operator or a Python callable, with its arguments, to the engine."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef
from torch._ops import OpOverload, OpOverloadPacket
from torch.utils import _pytree as pytree
from torch.utils._device import DeviceContext
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from opvet import _interpreting, _signature
from opvet._engine import engine
from opvet._imported import is_function_class, name_in_its_module
from opvet._modules import Holdings, module_behind, reference_with
from opvet._releases import prepare_for_threads
from opvet._report import Finding, Outcome, Report
from opvet._results import flat_results, with_tensors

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


def name_of(function: object, is_for_specs: bool = False) -> str:
    """A Function's is `module:name`, and so is a plain function's if a spec may name it."""
    target = _signature.without_apply(function)
    full = name_in_its_module(target) if is_for_specs or is_function_class(target) else None
    return full or str(getattr(target, "__name__", type(target).__name__))


def run_checks(
    op: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None,
    options: "engine.CheckOptions",
    only_check: str = "",
    compare: Compare | None = None,
    reference: Callable[..., Any] | None = None,
    has_specs: bool = False,
) -> Report:
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple or a list, not {type(args).__name__}")
    args, kwargs = tuple(args), dict(kwargs or {})
    _refuse_subclasses(pytree.tree_leaves((args, kwargs)))
    _warn_of_modes()
    name = operator_name(op, args, kwargs)
    if name is None and not callable(op):
        raise TypeError(f"expected an operator or a callable, not {type(op).__name__}")
    with _interpreting.if_triton_interprets():
        if name is not None:
            found = engine.check_operator(name, args, kwargs, options, only_check, compare, reference)
        else:
            call = _Call(op, args, kwargs)
            plain = None if reference is None else call.of_reference(reference)
            roles = (call.written, set(call.held))
            found = engine.check_function(
                name_of(op, has_specs), call, call.tensors, roles, options, only_check, compare, plain
            )
    passed, findings, checks, text, opvet_failed = found
    outcomes = {check: Outcome(*outcome) for check, outcome in checks.items()}
    return Report(passed, tuple(Finding(*finding) for finding in findings), outcomes, text, opvet_failed)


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


class _Call:
    """A call of a callable, as a function of its tensors alone. A Module's own tensors come last."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        target = _signature.without_apply(function)
        self._function = target.apply if is_function_class(target) else function
        self._module = module_behind(function)
        self._holdings = Holdings(self._module)
        self._count, self._keywords = len(args), list(kwargs)
        names = [*_signature.positional_names(target, len(args)), *kwargs]
        paths, self._structure = pytree.tree_flatten_with_path([*args, *kwargs.values()])
        self._leaves = [leaf for _, leaf in paths]
        self._places = [i for i, leaf in enumerate(self._leaves) if isinstance(leaf, torch.Tensor)]
        self.tensors: dict[str, torch.Tensor] = {}
        for place in self._places:
            argument, *within = paths[place][0]
            name = names[argument.idx] + "".join(map(str, within))  # type: ignore[attr-defined]
            self.tensors[name + "'" if name in self.tensors else name] = self._leaves[place]
        passed = dict(zip(names, [*args, *kwargs.values()], strict=True))
        self.written = _signature.written_by(target, list(self.tensors), passed.get("inplace") is True)
        self.written |= self._holdings.buffers
        self.held = self._holdings.tensors
        self.tensors |= self.held

    def _split(
        self, tensors: list[torch.Tensor]
    ) -> tuple[list[Any], dict[str, Any], dict[str, torch.Tensor]]:
        current = list(self._leaves)
        for place, tensor in zip(self._places, tensors, strict=False):
            current[place] = tensor
        values = pytree.tree_unflatten(current, self._structure)
        kwargs = dict(zip(self._keywords, values[self._count :], strict=True))
        return values[: self._count], kwargs, dict(zip(self.held, tensors[len(self._places) :], strict=True))

    def __call__(self, tensors: list[torch.Tensor]) -> list[Any]:
        args, kwargs, held = self._split(tensors)
        return flat_results(self._holdings.copy_with(self._function, held)(*args, **kwargs))

    def of_reference(self, reference: Callable[..., Any]) -> Callable[[list[torch.Tensor]], list[Any]]:
        def call(tensors: list[torch.Tensor]) -> list[Any]:
            args, kwargs, held = self._split(tensors)
            function = reference_with(reference, self._module, held) if held else reference
            return flat_results(with_tensors(function)(*args, **kwargs))

        return call


def words(given: str | Sequence[str]) -> list[str]:
    """`"a,b"` and `["a", "b"]` alike."""
    parts = ",".join([given] if isinstance(given, str) else given).split(",")
    return [part.strip() for part in parts if part.strip()]
