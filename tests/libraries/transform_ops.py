"""Operators for the transforms that need Python. `NAME` is faulty and `NAME_ok` is its sound twin."""

import functools

import torch
from torch._decomp import register_decomposition


def twins(build):
    build(build.__name__, ok=False)
    build(f"{build.__name__}_ok", ok=True)


def like(x, *_):
    return x.new_empty(x.shape)


def define(name, kernel, fake=like, backward=None, schema="(Tensor x) -> Tensor", mutates=()):
    op = torch.library.custom_op(f"traced::{name}", kernel, mutates_args=mutates, schema=schema)
    op.register_fake(fake)
    if backward:
        op.register_autograd(
            backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[0])
        )
    return op


@twins
def pinned(name, ok):
    def fake(x):
        rows = x.shape[0] if ok else len(x)  # The pinning line.
        return x.new_empty(2 * rows, x.shape[1])

    define(name, lambda x: torch.cat([x, x]), fake)


@twins
def counted(name, ok):
    define(name, lambda x: x.flatten().clone(), lambda x: x.new_empty(x.numel() if ok else int(x.numel())))


@twins
def hashed(name, ok):
    def rows(count):
        return count

    define(
        name,
        torch.neg,
        lambda x: x.new_empty((rows if ok else functools.cache(rows))(x.shape[0]), x.shape[1]),
    )


@twins
def halved(name, ok):
    define(name, lambda x: x[::2].clone(), lambda x: x.new_empty((x.shape[0] + int(ok)) // 2, x.shape[1]))


@twins
def averaged(name, ok):
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad.expand(x.shape) / (x.numel() if ok else float(x.numel()))

    define(name, torch.mean, lambda x: x.new_empty(()), backward)


@twins
def spread(name, ok):
    schema = f"(Tensor grad, {'SymInt' if ok else 'int'} rows) -> Tensor"
    inner = define(
        f"{name}_inner",
        lambda g, rows: g.repeat(rows, 1),
        lambda g, rows: g.new_empty(rows, *g.shape),
        schema=schema,
    )
    define(
        name,
        lambda x: x.sum(0),
        lambda x: x.new_empty(x.shape[1]),
        lambda ctx, grad: inner(grad, ctx.saved_tensors[0].shape[0]),
    )


@twins
def reads_in_backward(name, ok):
    def backward(ctx, grad):
        return grad * (
            ctx.saved_tensors[0].new_tensor(2.0) if ok else (grad.sum() * 0 + 2).detach().numpy().item()
        )

    define(name, lambda x: x * 2, backward=backward)


@twins
def trusts_ints(name, ok):
    def backward(ctx, grad):
        return grad * (2 if ok or isinstance(grad.shape[0], int) else 1)

    define(name, lambda x: x * 2, backward=backward)


@twins
def fake_is_input(name, ok):
    define(name, torch.neg, like if ok else lambda x: x)


@twins
def wrong_count(name, ok):
    define(
        name,
        lambda x: (x.neg(), x.dim()),
        lambda x: (like(x), x.dim() if ok else 0),
        schema="(Tensor x) -> (Tensor, int)",
    )


@twins
def decomposed(name, ok):
    op = define(name, lambda x: x.sigmoid() * x)
    register_decomposition(op._opoverload)(lambda x: x.sigmoid() * (x if ok else x.abs()))


@twins
def decomposed_in_place(name, ok):
    op = define(name, torch.neg)
    register_decomposition(op._opoverload)(lambda x: (x.clone() if ok else x).neg_().clone())


def three_columns(x):
    torch._check(x.shape[1] == 3)
    return like(x)


def chosen_rows(x):
    return x.new_empty(torch.library.get_ctx().new_dynamic_size(), x.shape[1])


LIBRARY = torch.library.Library("traced", "FRAGMENT")
LIBRARY.define("passes_on_ok(Tensor x) -> Tensor")
LIBRARY.impl("passes_on_ok", lambda x: x, "CPU")
torch.library.register_fake("traced::passes_on_ok", lambda x: x, lib=LIBRARY)
define("insists_ok", torch.neg, three_columns)
define("branches_ok", torch.neg, lambda x: like(x) if x.shape[0] % 2 == 0 else torch.empty_like(x))
define("chooses_ok", lambda x: x[x[:, 0] > 0], chosen_rows)
define(
    "writes_ok",
    lambda x: x.mul_(2).size(0) and None,
    lambda x: None,
    schema="(Tensor(a!) x) -> ()",
    mutates=["x"],
)
