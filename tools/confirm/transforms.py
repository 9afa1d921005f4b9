"""The transform rules, through PyTorch's own entry points."""

import itertools
import re
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._functorch import config
from torch._functorch.aot_autograd import aot_function
from torch._functorch.compilers import nop
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .calls import Call, Json, Tensors, differ, is_inexact, outcome, random_like, tensors_in


def _function(call: Call) -> Callable[..., Tensors]:
    return lambda *tensors: tensors_in(call.results(list(tensors)))


def _evidence(what: str, transformed: Callable[[], Any], eager: Callable[[], Any]) -> str | None:
    expected = eager()
    actual, error = outcome(transformed)
    if error:
        return f"{what} raises: {error}"
    return f"{what} differs from eager" if differ(actual, expected) else None


def _stacked(runs: list[Tensors]) -> Tensors:
    return [torch.stack(column) for column in zip(*runs, strict=True)]


def _batched_forward(call: Call, names: list[str]) -> str | None:
    batched = [slot.argument in names for slot in call.slots]

    def element(number: int) -> Tensors:
        def other(tensor: torch.Tensor) -> torch.Tensor:
            return tensor * 0.875 if is_inexact(tensor) else tensor.roll(1, 0) if tensor.dim() else tensor

        return [
            (other(t) if number and is_in else t).contiguous()
            for t, is_in in zip(call.fresh(), batched, strict=True)
        ]

    def run(dims: tuple[int | None, ...], nested: bool) -> Tensors:
        pairs = zip(element(0), element(1), dims, strict=True)
        inputs = [a if dim is None else torch.stack([a, b], dim) for a, b, dim in pairs]
        function = torch.vmap(_function(call), dims)
        if not nested:
            return list(function(*inputs))
        twice = [t if dim is None else torch.stack([t, t], dim) for t, dim in zip(inputs, dims, strict=True)]
        return [result[0] for result in torch.vmap(function, dims)(*twice)]

    places = [
        sorted({0, t.dim() // 2, t.dim()}) if is_in else [None]
        for t, is_in in zip(element(0), batched, strict=True)
    ]
    for nested, dims in itertools.product((False, True), itertools.islice(itertools.product(*places), 81)):
        evidence = _evidence(
            f"vmap with in_dims {dims}",
            lambda: run(dims, nested),  # noqa: B023
            lambda: _stacked([_function(call)(*element(number)) for number in (0, 1)]),
        )
        if evidence:
            return evidence
    return None


def _batched_gradients(call: Call) -> str | None:
    tensors, slots = call.fresh(), call.differentiated()
    outputs = call.record(tensors, slots)

    def pull_back(*incoming: torch.Tensor) -> Tensors:
        leaves = [tensors[slot] for slot in slots]
        return tensors_in(
            torch.autograd.grad(outputs, leaves, incoming, retain_graph=True, allow_unused=True)
        )

    rows = [[random_like(output, seed) for output in outputs] for seed in (0, 1)]
    return _evidence(
        "vmap over backward",
        lambda: torch.vmap(pull_back)(*_stacked(rows)),
        lambda: _stacked([pull_back(*row) for row in rows]),
    )


def _batched_tangents(call: Call) -> str | None:
    slots = call.differentiated()

    def push(*tangents: torch.Tensor) -> tuple[torch.Tensor, ...]:
        supply = iter(tangents)
        return tuple(t for _, t in call.duals(call.fresh(), slots, lambda _: next(supply)) if t is not None)

    rows = [[random_like(call.fresh()[slot], seed) for slot in slots] for seed in (0, 1)]
    return _evidence(
        "gradcheck's vmap over forward AD",
        lambda: list(torch._vmap_internals._vmap(push)(*_stacked(rows))),
        lambda: _stacked([list(push(*row)) for row in rows]),
    )


def vmap(call: Call, finding: Json) -> str | None:
    if finding["concerns"] == "backward":
        return _batched_gradients(call)
    if finding["concerns"] == "forward AD":
        return _batched_tangents(call)
    return _batched_forward(call, re.findall(r"`(\w+)[`\[]", finding["message"].partition(": ")[0]))


def functionalize(call: Call, finding: Json) -> str | None:
    def program(*tensors: torch.Tensor) -> Tensors:
        results = _function(call)(*tensors)
        if finding["concerns"] == "write":
            results[-1].zero_()
            return [tensors[0].clone()]
        if finding["concerns"] == "strides":
            return [tensors[0].as_strided([2], [call.fresh()[0].stride(-1)]).clone()]
        return [result.clone() for result in results]

    return _evidence(
        "torch.func.functionalize",
        lambda: torch.func.functionalize(program)(*call.fresh()),
        lambda: program(*call.fresh()),
    )


def _with_gradients(call: Call, finding: Json, function: Callable[..., Tensors], tensors: Tensors) -> Tensors:
    marked = [
        t.requires_grad_()
        for t, slot in zip(tensors, call.slots, strict=True)
        if slot.spec.get("requires_grad")
    ]
    results = function(*(t.clone() if t.requires_grad else t for t in tensors))
    roots = [result for result in results if result.requires_grad]
    if not roots or ("backward" not in finding["concerns"]):
        return list(results)
    return [
        *results,
        *tensors_in(torch.autograd.grad(roots, marked, [root.detach() for root in roots], allow_unused=True)),
    ]


def _fake_kernel(call: Call) -> str | None:
    def traits(tensors: Tensors) -> list[Any]:
        return [
            (result.device, [torch._C._is_alias_of(result, tensor) for tensor in tensors])  # type: ignore[attr-defined]
            if isinstance(result, torch.Tensor)
            else result
            for result in call.results(tensors)
        ]

    real, tensors = traits(call.fresh()), call.fresh()
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        fake = traits([mode.from_tensor(tensor, static_shapes=True) for tensor in tensors])
    return f"the kernel gives {real}, and the fake one {fake}" if real != fake else None


def compiled(call: Call, finding: Json) -> str | None:
    if finding["concerns"] == "fake" or "it returns" in finding["message"]:
        return _fake_kernel(call)
    # As under torch.compile. Each finding has a process of its own.
    config.fake_tensor_allow_unsafe_data_ptr_access = False
    return _evidence(
        "aot_function",
        lambda: _with_gradients(
            call, finding, aot_function(_function(call), nop, dynamic=True), call.fresh()
        ),
        lambda: _with_gradients(call, finding, _function(call), call.fresh()),
    )


def symbolic(call: Call, finding: Json) -> str | None:
    if finding["message"].split()[1] == "raises":
        return compiled(call, finding)
    traced = make_fx(
        lambda *tensors: _with_gradients(call, finding, _function(call), list(tensors)),
        tracing_mode="symbolic",
    )
    graph = traced(*[tensor.contiguous() for tensor in call.fresh()])
    guards = graph.shape_env.guards if graph.shape_env else []
    pins = [guard.expr for guard in guards if guard.expr.is_Equality and guard.expr.rhs.is_number]
    return f"make_fx guards on {pins[0]}" if pins and "pinned" in finding["concerns"] else None


def decomposition(call: Call, finding: Json) -> str | None:
    from torch._inductor.decomposition import decompositions  # It is slow, and seldom needed.

    kernel = call.op
    expected = call.results(call.fresh())
    replacement = (decompositions if "Inductor" in finding["message"] else decomposition_table)[kernel]
    tensors = call.fresh()
    args, kwargs = call.arguments(tensors)
    return _evidence(
        "the decomposition",
        lambda: (
            tensors_in(replacement(*args, **kwargs))
            or [t for t, s in zip(tensors, call.slots, strict=True) if s.written]
        ),
        lambda: tensors_in(expected),
    )
