"""A Module's parameters and buffers are arguments of its call. Each execution gets a copy of the Module that
holds that execution's tensors, so the Module itself is never run or changed."""

import types
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

_MOST_ELEMENTS = 1 << 22
"""Each variant of a call holds all of them, as doubles."""

Held = dict[str, torch.Tensor]


def module_behind(function: object) -> torch.nn.Module | None:
    """The Module itself, or the one whose method it is. TorchScript keeps a Module's state out of reach."""
    module = getattr(function, "__self__", function)
    is_plain = isinstance(module, torch.nn.Module) and not isinstance(module, torch.jit.ScriptModule)
    return module if is_plain else None  # type: ignore[return-value]


def _tensors_of(module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    yield from module.named_parameters(prefix="self")
    yield from module.named_buffers(prefix="self")
    for path, part in module.named_modules(prefix="self"):
        # What a hook computes from the parameters, as `weight_norm`'s does, is made anew in each call.
        yield from (
            (f"{path}.{name}", value)
            for name, value in vars(part).items()
            if isinstance(value, torch.Tensor) and value.is_leaf
        )


def _is_plain(tensor: torch.Tensor) -> bool:
    is_dense = tensor.layout == torch.strided and not (
        tensor.is_quantized or tensor.is_nested or tensor.is_meta
    )
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and is_dense


class Holdings:
    """The tensors of a Module, named as in `self.fc.weight`. There are none without a Module."""

    def __init__(self, module: torch.nn.Module | None) -> None:
        self.tensors: Held = {}
        self._left_out: Held = {}
        room = _MOST_ELEMENTS
        for name, tensor in _tensors_of(module) if module is not None else ():
            if any(tensor is other for other in self.tensors.values()):
                continue
            if _is_plain(tensor) and tensor.numel() <= room:
                room -= tensor.numel()
                self.tensors[name] = tensor
            else:
                self._left_out[name] = tensor
        self._module = module
        self.buffers = {
            name for name, tensor in self.tensors.items() if not isinstance(tensor, torch.nn.Parameter)
        }
        if self._left_out:
            warnings.warn(
                f"opvet takes {', '.join(self._left_out)} for constants, and does not check their gradients: "
                f"they are not plain dense tensors, or the Module has over {_MOST_ELEMENTS:,} elements",
                stacklevel=2,
            )

    def copy_with(self, function: Callable[..., Any], held: Held) -> Callable[..., Any]:
        """The Module or its method, on a copy that holds these tensors."""
        if self._module is None:
            return function
        copies: dict[int, Any] = {id(self.tensors[name]): tensor for name, tensor in held.items()}
        for tensor in self._left_out.values():
            if not isinstance(tensor, torch.nn.Parameter) and _is_plain(tensor):
                copies[id(tensor)] = tensor.clone()
        return _copy(function, copies)  # type: ignore[no-any-return]


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Copies Modules and containers, and shares the rest. A deep copy would fail on a lock or a handle."""
    if id(value) in copies:
        return copies[id(value)]
    if module_behind(value) is value and value is not None:
        copy = copies[id(value)] = object.__new__(type(value))
        vars(copy).update({name: _copy(part, copies) for name, part in vars(value).items()})
        return copy
    if isinstance(value, types.MethodType):
        return types.MethodType(value.__func__, _copy(value.__self__, copies))
    if type(value) in (dict, OrderedDict):
        return type(value)((key, _copy(part, copies)) for key, part in value.items())
    if type(value) in (list, tuple, set):
        return type(value)(_copy(part, copies) for part in value)
    return value


class _Substitution(TorchFunctionMode):
    def __init__(self, replacements: dict[int, torch.Tensor]) -> None:
        super().__init__()
        self.replacements = replacements
        self.used: set[int] = set()

    def _replaced(self, tensor: torch.Tensor) -> torch.Tensor:
        self.used.add(id(tensor))
        return self.replacements.get(id(tensor), tensor)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = pytree.tree_map_only(torch.Tensor, self._replaced, (args, kwargs or {}))
        return func(*args, **kwargs)


def reference_with(reference: Callable[..., Any], module: Any, held: Held) -> Callable[..., Any]:
    """The reference of a Module, with an execution's tensors in place of the Module's own, and of those that
    have the same names in a reference that is a Module too."""
    own = dict(_tensors_of(module))
    theirs = Holdings(module_behind(reference))
    namesakes = {name: tensor.clone() for name, tensor in theirs.tensors.items() if name in theirs.buffers}
    for name, tensor in theirs.tensors.items():
        if name in held and held[name].shape == tensor.shape:
            namesakes[name] = held[name]
    function = theirs.copy_with(reference, namesakes)

    def call(*args: Any, **kwargs: Any) -> Any:
        with _Substitution({id(own[name]): tensor for name, tensor in held.items()}) as substitution:
            result = function(*args, **kwargs)
        for name, tensor in held.items():
            if tensor.requires_grad and not {id(own[name]), id(tensor)} & substitution.used:
                raise ValueError(
                    f"it does not use {name}; let it share that parameter, or have one of that name"
                )
        return result

    return call
