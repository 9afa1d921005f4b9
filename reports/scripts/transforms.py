"""The transform rules, through PyTorch's own entry points."""

import importlib
import itertools
from functools import partial
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._functorch.aot_autograd import aot_function
from torch._functorch.compilers import nop
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

from .common import (
    backward,
    copies,
    differs_or_raises,
    failure,
    forms,
    graph,
    noise,
    other_numbers,
    results,
    tangents,
)
from .given import BATCHED, CONCERNS, GRAD, OP, call, tensors


def stacked(rows: Any) -> list[Any]:
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def transform_vmap() -> bool:
    def rows() -> list[Any]:
        return [copies(tensors()), copies(tensors() | {n: other_numbers(tensors())[n] for n in BATCHED})]

    def batched(dims: Any, nested: bool) -> Any:
        triples = zip(*(row.values() for row in rows()), dims, strict=True)
        inputs = [a if dim is None else torch.stack([a, b], dim) for a, b, dim in triples]
        if not nested:
            return torch.vmap(call, dims)(*inputs)
        twice = [x if dim is None else torch.stack([x, x], dim) for x, dim in zip(inputs, dims, strict=True)]
        return [y[0] for y in torch.vmap(torch.vmap(call, dims), dims)(*twice)]

    looped = stacked(map(results, rows()))
    places = [
        sorted({0, x.dim() // 2, x.dim()}) if name in BATCHED else [None] for name, x in tensors().items()
    ]
    return any(
        differs_or_raises(
            f"vmap{' twice' * nested}, in_dims={dims}", partial(batched, dims, nested), "a loop", looped
        )
        for nested, dims in itertools.product((False, True), itertools.islice(itertools.product(*places), 81))
    )


def vmap_over_backward() -> bool:
    outputs, leaves = graph(tensors())

    def pull_back(*incoming: Any) -> Any:
        return backward(outputs, leaves, incoming, retain_graph=True)

    rows = [[noise(y, seed) for y in outputs] for seed in (0, 1)]
    looped = stacked(pull_back(*row) for row in rows)
    return differs_or_raises(
        "vmap over backward", lambda: torch.vmap(pull_back)(*stacked(rows)), "a loop", looped
    )


def vmap_over_tangents() -> bool:
    """As gradcheck and torch.autograd.functional.jacobian do it."""

    def push(*given: Any) -> Any:
        supply = iter(given)
        return tuple(tangents(tensors(), lambda _: next(supply)))

    rows = [[noise(tensors()[name], seed) for name in GRAD] for seed in (0, 1)]
    looped = stacked(push(*row) for row in rows)
    return differs_or_raises(
        "batched", lambda: torch._vmap_internals._vmap(push)(*stacked(rows)), "a loop", looped
    )


def transform_functionalize() -> bool:
    def program(*inputs: Any) -> list[Any]:
        outputs = call(*inputs)
        if CONCERNS == "write":
            outputs[-1].zero_()
            outputs = [inputs[0]]
        if CONCERNS == "strides":
            outputs = [inputs[0].as_strided([2], [step])]
        return [y.clone() for y in outputs]

    step = (1, *next(iter(tensors().values())).stride())[-1]
    eager = program(*tensors().values())
    return differs_or_raises(
        "functionalized", lambda: torch.func.functionalize(program)(*tensors().values()), "eager", eager
    )


def with_gradients(function: Any, *inputs: Any) -> list[Any]:
    leaves = [x.requires_grad_() for name, x in zip(tensors(), inputs, strict=True) if name in GRAD]
    torch.manual_seed(0)
    outputs = function(*(x.clone() if x.requires_grad else x for x in inputs))
    roots = [y for y in outputs if y.requires_grad]
    return [*outputs, *backward(roots, leaves, [y.detach() for y in roots])]


def transform_compile() -> bool:
    # As under torch.compile.
    importlib.import_module("torch._functorch.config").fake_tensor_allow_unsafe_data_ptr_access = False  # type: ignore[attr-defined]
    compiled, eager = aot_function(call, nop, dynamic=True), with_gradients(call, *tensors().values())
    return differs_or_raises(
        "AOTAutograd", lambda: with_gradients(compiled, *tensors().values()), "eager", eager
    )


def fake_differs() -> bool:
    def traits(t: Any) -> list[Any]:
        aliases = torch._C._is_alias_of  # type: ignore[attr-defined]
        return [(y.device, [name for name, x in t.items() if aliases(x, y)]) for y in results(t)]

    t, real = tensors(), traits(tensors())
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        fake = traits({name: mode.from_tensor(x) for name, x in t.items()})
    print(f"each result's device, and the arguments whose memory it shares\nreal: {real}\nfake: {fake}")
    return real != fake or transform_compile()


def wrong_at_other_sizes() -> bool:
    for size, more in itertools.product({size for x in tensors().values() for size in x.shape}, (1, 2, 3)):
        t = {n: x.new_ones([one + more * (one == size) for one in x.shape]) for n, x in tensors().items()}
        if failure(results, t):
            continue
        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            fake = forms(results({name: mode.from_tensor(x) for name, x in t.items()}))
        print(f"for {forms(t.values())}: real {forms(results(t))}, fake {fake}")
        if forms(results(t)) != fake:
            return True
    return False


def pins_a_size() -> bool:
    def function(*inputs: Any) -> Any:
        leaves = [x.requires_grad_() for name, x in zip(names, inputs, strict=True) if name in GRAD]
        roots = [y for y in call(*(x.clone() for x in inputs)) if y.requires_grad]
        return backward(roots, leaves, [torch.ones_like(y) for y in roots])

    names = list(tensors())
    traced = make_fx(function, tracing_mode="symbolic")
    if error := failure(traced, *copies(tensors()).values()):
        print("with symbolic sizes:", error)
        return True
    shape_env: Any = traced(*copies(tensors()).values()).shape_env
    pins = [one.expr for one in shape_env.guards if one.expr.is_Equality and one.expr.rhs.is_number]
    print("the sizes:", {name: list(x.shape) for name, x in tensors().items()})
    print("a trace with symbolic sizes holds", f"only if {pins}" if pins else "for others too")
    return bool(pins)


def transform_decomposition() -> bool:
    table = (
        importlib.import_module("torch._inductor.decomposition").decompositions
        if CONCERNS
        else decomposition_table
    )

    def run(op: Any) -> list[Any]:
        t = tensors()
        return [*results(t, op=op), *t.values()]

    return OP in table and differs_or_raises(
        "the decomposition", lambda: run(table[OP]), "the kernel", run(OP)
    )
