"""The part of the example library that is registered from Python. docs/examples.md says how to check it.

Each function below defines a faulty operator of its name and, with `fixed`, the twin `NAME_fixed`.
"""

import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import register_decomposition
from torch._library.custom_ops import CustomOpDef


def twins(build: Callable[[str, bool], None]) -> None:
    build(build.__name__, False)
    build(f"{build.__name__}_fixed", True)


def like(x: Tensor) -> Tensor:
    return x.new_empty(x.shape)


def define(
    name: str,
    kernel: Callable[..., Tensor | None],
    fake: Callable[..., Tensor | None] = like,
    schema: str = "(Tensor x) -> Tensor",
    writes: tuple[str, ...] = (),
) -> CustomOpDef:
    """The operator takes floating matrices of one shape, and returns a contiguous tensor or nothing."""

    def checked(*tensors: Tensor) -> Tensor | None:
        if not all(one.is_floating_point() and one.dim() == 2 for one in tensors):
            raise ValueError("expected floating matrices")
        if any(one.shape != tensors[0].shape for one in tensors):
            raise ValueError("expected tensors of the same shape")
        result = kernel(*tensors)
        return None if result is None else result.contiguous()

    op = torch.library.custom_op(f"example::{name}", checked, mutates_args=writes, schema=schema)
    op.register_fake(fake)
    return op


@twins
def negate(name: str, fixed: bool) -> None:
    """meta/raises: a fake tensor has no values."""
    define(name, torch.neg, like if fixed else lambda x: torch.tensor(x.numpy()))


def row_sums_reference(x: Tensor) -> Tensor:
    return x.sum(1)


@twins
def row_sums(name: str, fixed: bool) -> None:
    """values/reference: only the first block of a wide row is summed."""
    define(name, lambda x: x.sum(1) if fixed else x[:, :1024].sum(1), lambda x: x.new_empty(x.shape[0]))


@twins
def direction(name: str, fixed: bool) -> None:
    """values/changed: the twin is the operator as it was when the baseline was written."""
    define(name, lambda x: x / (x.abs() + 1e-2) if fixed else x / (x.abs() + 1e-1))


@twins
def flip_rows(name: str, fixed: bool) -> None:
    """transform/vmap: with the batch in front, the rows are dimension 1."""

    def rule(_info: Any, in_dims: tuple[int], x: Tensor) -> tuple[Tensor, int]:
        batch = x.movedim(in_dims[0], 0)
        return batch.flip(1) if fixed else batch.flip(0), 0

    define(name, lambda x: x.flip(0)).register_vmap(rule)


LIBRARY = torch.library.Library("example", "FRAGMENT")


@twins
def negate_into(name: str, fixed: bool) -> None:
    """transform/functionalize: torch.compile takes no custom operator that returns what it writes."""

    def kernel(x: Tensor, result: Tensor) -> Tensor | None:
        torch._check(x.shape == result.shape and x.dtype == result.dtype)
        result.copy_(-x)
        return None if fixed else result

    returns = "-> ()" if fixed else "-> Tensor(a!)"
    LIBRARY.define(f"{name}(Tensor x, Tensor(a!) result) {returns}")
    LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")


@twins
def stack_twice(name: str, fixed: bool) -> None:
    """transform/symbolic: `len` must return a plain int."""

    def fake(x: Tensor) -> Tensor:
        rows = x.shape[0] if fixed else len(x)
        return x.new_empty(2 * rows, x.shape[1])

    define(name, lambda x: torch.cat([x, x]), fake)


@twins
def square(name: str, fixed: bool) -> None:
    """transform/compile: the compiler believes that the result is x itself."""
    define(name, torch.square, lambda x: x.new_empty(x.shape) if fixed else x.view(x.shape))


@twins
def swish(name: str, fixed: bool) -> None:
    """transform/decomposition: compiled code runs this in place of the kernel."""
    define(name, torch.nn.functional.silu)
    overload = getattr(torch.ops.example, name).default
    register_decomposition(overload)(lambda x: x * x.sigmoid() if fixed else x * x.tanh())


@twins
def add_to(name: str, fixed: bool) -> None:
    """schema/unused-write: a compiler copies `step` to protect it."""

    def kernel(total: Tensor, step: Tensor) -> None:
        total.add_(step)

    step = "Tensor step" if fixed else "Tensor(b!) step"
    writes = ("total",) if fixed else ("total", "step")
    define(name, kernel, lambda *_: None, f"(Tensor(a!) total, {step}) -> ()", writes)


@twins
def one_minus(name: str, fixed: bool) -> None:
    """schema/overlap: if `out` is x, filling it destroys the input."""

    def kernel(x: Tensor, out: Tensor) -> None:
        _ = out.copy_(1 - x) if fixed else out.fill_(1).add_(-x)

    define(name, kernel, lambda *_: None, "(Tensor x, Tensor(a!) out) -> ()", ("out",))


@twins
def jitter(name: str, fixed: bool) -> None:
    """state/nondeterministic: no seed of PyTorch's reaches Python's generator."""
    define(name, lambda x: x + (random.Random(0).random() if fixed else random.random()))


@twins
def add_ramp(name: str, fixed: bool) -> None:
    """state/history: each result is the same buffer, so the next call overwrites it."""
    buffers: dict[tuple[torch.Size, torch.dtype], Tensor] = {}

    def kernel(x: Tensor) -> Tensor:
        result = like(x) if fixed else buffers.setdefault((x.shape, x.dtype), like(x))
        return result.copy_(x + torch.arange(x.shape[1]))

    define(name, kernel)


@twins
def logged_tanh(name: str, fixed: bool) -> None:
    """state/leak: the log holds every result."""
    log: dict[object, Tensor] = {}

    def kernel(x: Tensor) -> Tensor:
        log["last" if fixed else len(log)] = x.tanh()
        return x.tanh()

    define(name, kernel)


@twins
def shrink(name: str, fixed: bool) -> None:
    """runtime/timeout: half of infinity is infinity."""

    def kernel(x: Tensor) -> Tensor:
        result = x.nan_to_num() if fixed else x.clone()
        while result.gt(1).any():
            result /= 2
        return result

    define(name, kernel)


@twins
def rescale_half(name: str, fixed: bool) -> None:
    """runtime/rejects: a dtype was forgotten."""
    scales = {torch.float16: 0.5, torch.float32: 1.0}
    define(name, lambda x: x * (scales.get(x.dtype, 1.0) if fixed else scales[x.dtype]))
