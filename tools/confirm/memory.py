"""The schema and layout rules."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .calls import Call, Json, Tensors, differ, failure, outcome, random_like, tensors_in

# glibc's mallopt option that fills all new memory with the complement of a byte.
_M_PERTURB = -6


def _state(tensor: torch.Tensor) -> object:
    if tensor.layout != torch.strided:
        return tensor.to_dense().tolist()
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.untyped_storage().tolist()


def mutation(call: Call, _: Json) -> str | None:
    tensors = call.fresh()
    before = [_state(tensor) for tensor in tensors]
    call.results(tensors)
    for slot, tensor, state in zip(call.slots, tensors, before, strict=True):
        if not slot.written and _state(tensor) != state:
            return f"{slot.argument} changes, and the schema is {call.op._schema}"
    return alias(call, {})


def alias(call: Call, _: Json) -> str | None:
    tensors = call.fresh()
    outputs = tensors_in(call.results(tensors))
    returns = call.op._schema.returns
    for index, output in enumerate(outputs if len(returns) == 1 else outputs[: len(returns)]):
        declared = returns[min(index, len(returns) - 1)].alias_info
        shared = any(torch._C._is_alias_of(output, other) for other in tensors + outputs[:index])  # type: ignore[attr-defined]
        # `Tensor(a)` may be a view or a copy, but `Tensor(a!)` is the argument itself.
        if (shared and declared is None) or (not shared and declared is not None and declared.is_write):
            return (
                f"output {index} {'is' if shared else 'is not'} an alias, and the schema is {call.op._schema}"
            )
    return None


def _contiguous(tensor: torch.Tensor) -> torch.Tensor:
    return (
        torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
        if tensor.layout == torch.strided
        else tensor
    )


def _rearrangements() -> Iterator[Callable[[torch.Tensor], torch.Tensor]]:
    def in_order(order: Callable[[list[int]], list[int]]) -> Callable[[torch.Tensor], torch.Tensor]:
        return lambda t: torch.empty_permuted(t.shape, order(list(range(t.dim()))), dtype=t.dtype).copy_(t)

    yield in_order(lambda dims: dims[::-1])
    yield in_order(lambda dims: dims[:1] + dims[2:] + dims[1:2])
    yield in_order(lambda dims: dims[:-2] + dims[-2:][::-1])
    yield lambda t: torch.stack([t, t + 1], dim=-1)[..., 0]
    yield lambda t: torch.stack([t + 1, t])[1]
    yield lambda t: torch._neg_view(-t)
    yield lambda t: t.conj_physical().conj()
    yield lambda t: t.flatten()[0].expand(t.shape)


def strided(call: Call, _: Json) -> str | None:
    def contiguous() -> Tensors:
        return [_contiguous(tensor) for tensor in call.fresh()]

    if differ(call.results(contiguous()), call.results(contiguous())):
        return None
    if differ(call.results(call.fresh()), call.results(contiguous())):
        return "the outputs differ from those for contiguous copies"
    slots = call.differentiated()
    expected = call.gradients(contiguous(), slots)
    if error := failure(lambda: call.gradients(call.fresh(), slots)):
        return f"backward raises only for this layout: {error}"
    if differ(call.gradients(call.fresh(), slots), expected):
        return "the gradients differ from those for contiguous copies"

    def pull_back(rearrange: Callable[[torch.Tensor], torch.Tensor], *, copied: bool) -> list[Any]:
        def incoming(like: torch.Tensor) -> torch.Tensor:
            gradient = rearrange(random_like(like))
            return _contiguous(gradient) if copied else gradient

        return call.gradients(contiguous(), slots, incoming)

    for rearrange in _rearrangements():
        expected = pull_back(rearrange, copied=True)
        actual, error = outcome(pull_back, rearrange, copied=False)
        if error or differ(actual, expected):
            return f"the layout of the incoming gradient matters: {error or 'the gradients differ'}"
    return None


def uninitialized(call: Call, _: Json) -> str | None:
    def observe(byte: int, out: int) -> Any:
        ctypes.CDLL(None).mallopt(_M_PERTURB, byte)
        tensors = call.fresh()
        for slot, tensor in zip(call.slots, tensors, strict=True):
            if slot.is_out:
                tensor.fill_(out)
        observed = call.results(tensors)
        failure(lambda: observed.extend(call.gradients(call.fresh(), call.differentiated())))
        return observed

    zeros = observe(0xFF, out=0)
    if differ(zeros, observe(0xFF, out=0)):
        return None
    if differ(zeros, observe(0x80, out=0)):
        return "the results change with what malloc hands out"
    return "the results change with what out held" if differ(zeros, observe(0xFF, out=1)) else None
