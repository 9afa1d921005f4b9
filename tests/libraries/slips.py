"""Operators that raise, each beside a sound one that looks like it."""

import torch
from torch.utils.checkpoint import checkpoint

LIBRARY = torch.library.Library("slips", "FRAGMENT")


def custom(name, schema, kernel, backward=None):
    op = torch.library.custom_op(f"slips::{name}", kernel, mutates_args=(), schema=f"{schema} -> Tensor")
    op.register_fake(lambda x, *_: torch.empty_like(x))
    if backward:
        op.register_autograd(backward)


def needs_bias(x, bias):
    if bias is None:
        raise ValueError("bias is 'NoneType', and must be given")
    return x + bias.sum().to(x.dtype)


def gives_up(ctx, grad):
    raise RuntimeError("the bookkeeping went wrong")


def left_out(ctx, grad):
    raise NotImplementedError("for inference")


def gives_up_unless(condition):
    def backward(ctx, grad):
        return grad if condition(grad) else gives_up(ctx, grad)

    return backward


def stepped(x: torch.Tensor, low: int, high: int) -> torch.Tensor:
    return x.round().clamp(min(low, high), min(low, high))


FLAG, OPTIONAL = "(Tensor x, bool fast)", "(Tensor x, Tensor? bias)"
custom("returns_its_input", FLAG, lambda x, fast: x if fast else x.clone())
custom("returns_a_copy", FLAG, lambda x, fast: x.clone())
custom("misspells_a_method", FLAG, lambda x, fast: x.cloen() if fast else x.clone())
custom("misspells_a_keyword", FLAG, lambda x, fast: torch.clone(x, layuot=None) if fast else x.clone())
custom("uses_an_absent_bias", OPTIONAL, lambda x, bias: x + bias.sum().to(x.dtype))
custom("refuses_an_absent_bias", OPTIONAL, needs_bias)
custom("takes_only_scalars", "(Tensor x)", lambda x: x * [2][x.dim()])
custom("backward_gives_up", "(Tensor x)", torch.clone, gives_up)
custom("gives_up_on_a_rank", "(Tensor x)", torch.clone, gives_up_unless(lambda grad: grad.dim() != 2))
custom("gives_up_on_a_dtype", "(Tensor x)", torch.clone, gives_up_unless(lambda grad: grad.itemsize > 2))
custom("backward_left_out", "(Tensor x)", torch.clone, left_out)
custom("one_step", "(Tensor x, int low, int high)", stepped, lambda ctx, grad: (grad, None, None))


def segment_totals(name, factor):
    """Forward ignores the rows that `lengths` leaves over, and backward trusts that there are none."""

    def kernel(x, lengths):
        torch._check(x.dim() == lengths.dim() == 1 and len(lengths) > 0 and lengths.dtype == torch.int64)
        torch._check(int(lengths.min()) >= 0 and int(lengths.sum()) <= len(x))
        return torch.stack([part.sum() for part in x[: lengths.sum()].split(lengths.tolist())])

    def backward(ctx, grad):
        return factor * grad.repeat_interleave(ctx.saved_tensors[0]), None

    schema = "(Tensor x, Tensor lengths) -> Tensor"
    op = torch.library.custom_op(f"slips::{name}", kernel, mutates_args=(), schema=schema)
    op.register_autograd(backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]))


segment_totals("trusts_its_lengths", 1)
segment_totals("fails_on_any_lengths", None)

LIBRARY.define("checkpointed(Tensor x) -> Tensor")
LIBRARY.impl(
    "checkpointed", lambda x: checkpoint(torch.sin, x, use_reentrant=True), "CompositeImplicitAutograd"
)


def composite(name, schema, kernel):
    LIBRARY.define(name + schema)
    LIBRARY.impl(name, kernel, "CompositeImplicitAutograd")


composite("lacks_a_parameter", "(Tensor x, float eps) -> Tensor", lambda x: x * 2)
composite("lacks_a_result", "(Tensor x) -> (Tensor, Tensor)", lambda x: x * 2)
composite("fits_its_schema", "(Tensor x, float eps) -> (Tensor, Tensor)", lambda x, eps: (x * 2, x + eps))
composite("soft_cap", "(Tensor x, float cap=30.0) -> Tensor", lambda x, cap=30.0: cap * torch.tanh(x / cap))
composite("masked_root", "(Tensor x, float least) -> Tensor", lambda x, least: x.sqrt().where(x > 0, least))
composite(
    "batch_norm",
    "(Tensor x, Tensor(a!) mean, Tensor(b!) variance) -> Tensor",
    lambda x, mean, variance: torch.nn.functional.batch_norm(x, mean, variance, training=True),
)


def first_rows(name, backward):
    def kernel(x, count):
        torch._check(x.dim() == 1 and 0 <= count <= len(x))
        return x[:count].clone()

    schema = "(Tensor x, int count) -> Tensor"
    op = torch.library.custom_op(f"slips::{name}", kernel, mutates_args=(), schema=schema)
    op.register_autograd(backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[0]))


def padded_unless(count):
    def backward(ctx, grad):
        missing = len(ctx.saved_tensors[0]) - len(grad) + 0 // (len(grad) - count)
        return torch.nn.functional.pad(grad, (0, missing)), None

    return backward


first_rows("fails_on_no_rows", padded_unless(0))
first_rows("fails_on_one_row", padded_unless(1))
custom("unit_clamp", "(Tensor x)", lambda x: x.clamp(0, 1), lambda ctx, grad: grad)
custom("product", "(Tensor x, Tensor w)", torch.mul)


@torch.library.custom_op("slips::store", mutates_args=("cache",))
def store(x: torch.Tensor, cache: torch.Tensor) -> None:
    cache.copy_(x)
