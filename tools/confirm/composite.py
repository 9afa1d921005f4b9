"""The composite rules, through a Python tensor subclass."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from .calls import Call, Json, Tensors, differ, outcome, random_like, tensors_in

_BY_NAME = {
    "_local_scalar_dense": "composite/item",
    "resize_": "composite/resize",
    "resize_as_": "composite/resize",
    "_resize_output_": "composite/resize",
    "set_": "composite/set",
}
_MOST_CHOICES = 64


class Wrapped(torch.Tensor):
    """A tensor without memory of its own, which logs what a subclass cannot support."""

    held: torch.Tensor
    faults: ClassVar[dict[str, str]] = {}
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, inner: torch.Tensor) -> "Wrapped":
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, inner.shape, strides=inner.stride(), storage_offset=inner.storage_offset(), dtype=inner.dtype
        )
        torch._C._set_conj(tensor, inner.is_conj())
        torch._C._set_neg(tensor, inner.is_neg())
        torch._C._set_throw_on_mutable_data_ptr(tensor)
        tensor.held = inner
        return tensor

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Wrapped({self.held!r})"

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _dispatch(func, args, kwargs or {})


class WrapEverything(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _dispatch(func, args, kwargs or {})


def _unwrap(value: Any) -> Any:
    return pytree.tree_map_only(Wrapped, lambda tensor: tensor.held, value)


def _dispatch(func: Any, args: Any, kwargs: Json) -> Any:
    wrapped = [tensor for tensor in tensors_in((args, kwargs)) if isinstance(tensor, Wrapped)]
    name = func.overloadpacket.__name__
    if wrapped and name in _BY_NAME:
        Wrapped.faults[_BY_NAME[name]] = f"{func} reaches the subclass"
    parameters = func._schema.arguments
    given = dict(zip((parameter.name for parameter in parameters), args, strict=False)) | kwargs
    written = tensors_in([given.get(parameter.name) for parameter in parameters if parameter.is_write])
    if wrapped and any(not isinstance(tensor, Wrapped) for tensor in written):
        Wrapped.faults["composite/write"] = f"{func} writes the subclass into a plain tensor"
    for tensor in wrapped:
        if tensor.shape != tensor.held.shape or (
            tensor.numel() > 1 and tensor.stride() != tensor.held.stride()
        ):
            Wrapped.faults["composite/metadata"] = (
                f"the subclass and its contents disagree by the time of {func}"
            )

    result = func(*_unwrap(args), **_unwrap(kwargs))
    for target in written:
        if isinstance(target, Wrapped) and target.shape != target.held.shape and name not in _BY_NAME:
            Wrapped.faults["composite/resize"] = f"{func} resizes the subclass"
    result = pytree.tree_map_only(
        torch.Tensor, lambda t: Wrapped(t) if t.layout == torch.strided else t, result
    )
    if all(isinstance(tensor, Wrapped) for tensor in written + tensors_in(args[:1])):
        return return_and_correct_aliasing(func, args, kwargs, result)
    return written[0] if len(written) == 1 else result


def _choices(call: Call) -> Iterator[Tensors]:
    """The arguments with each set of them wrapped. What the operator writes is wrapped with any other."""
    count = len(call.slots)
    subsets = itertools.chain.from_iterable(itertools.combinations(range(count), k) for k in range(count + 1))
    for chosen in [*itertools.islice(subsets, _MOST_CHOICES), tuple(range(count))]:
        yield [
            Wrapped(tensor)
            if (index in chosen or slot.written) and tensor.layout == torch.strided
            else tensor
            for index, (slot, tensor) in enumerate(zip(call.slots, call.fresh(), strict=True))
        ]


def _random(wrap: bool) -> Callable[[torch.Tensor], torch.Tensor]:
    return lambda like: Wrapped(random_like(like)) if wrap else random_like(like)


def _execute(call: Call, check: str, tensors: Tensors, wrap_derivatives: bool, wrap_second: bool) -> Any:
    if check == "mode" and wrap_derivatives:
        with WrapEverything():  # type: ignore[no-untyped-call]
            return call.results(tensors)
    if check in ("mode", "forward"):
        return call.results(tensors)
    slots = call.differentiated()
    if check == "forward-ad":
        return call.duals(tensors, slots, _random(wrap_derivatives))
    if check == "backward":
        return call.gradients(tensors, slots, _random(wrap_derivatives))
    incoming: Tensors = []

    def tracked(like: torch.Tensor) -> torch.Tensor:
        incoming.append(_random(wrap_derivatives)(like).requires_grad_())
        return incoming[-1]

    first = [
        g for g in tensors_in(call.gradients(tensors, slots, tracked, create_graph=True)) if g.requires_grad
    ]
    leaves = [tensors[slot] for slot in slots] + incoming
    return torch.autograd.grad(first, leaves, [_random(wrap_second)(g) for g in first], allow_unused=True)


def wrapped_runs(call: Call, check: str) -> Iterator[dict[str, str]]:
    """For each choice, what each rule has against it."""
    expected = _execute(call, check, call.fresh(), wrap_derivatives=False, wrap_second=False)
    second_order = (False, True) if check == "double-backward" else (False,)
    for wrap_derivatives, wrap_second in itertools.product((False, True), second_order):
        for tensors in _choices(call):
            Wrapped.faults.clear()
            actual, error = outcome(_execute, call, check, tensors, wrap_derivatives, wrap_second)
            if error and ("data pointer" in error or "not allocated" in error or "storage" in error):
                Wrapped.faults["composite/data"] = f"the subclass has no memory to read: {error}"
            if error or differ(_unwrap(actual), expected):
                Wrapped.faults["composite/result"] = f"with the subclass: {error or 'the results differ'}"
            yield dict(Wrapped.faults)


def violation(call: Call, finding: Json) -> str | None:
    rule = finding["rule"]
    return next((log[rule] for log in wrapped_runs(call, finding["check"]) if rule in log), None)
