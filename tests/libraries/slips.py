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


@torch.library.custom_op("slips::store", mutates_args=("cache",))
def store(x: torch.Tensor, cache: torch.Tensor) -> None:
    cache.copy_(x)
