"""Operators written in Python. A comment names each line that a finding must blame."""

import ctypes
import time

import torch
import torch._custom_ops

print("importing")
library = torch.library.Library("py", "DEF")


def define(key):
    def register(kernel):
        library.define(f"{kernel.__name__}(Tensor x) -> Tensor")
        library.impl(kernel.__name__, kernel, key)

    return register


@define("CompositeImplicitAutograd")
def sound(x):
    return x.sin()


@define("CompositeImplicitAutograd")
def reads(x):
    return x * x.sum().item()  # reads


@define("CPU")
def refuses(x):
    raise ValueError("the kernel's own words")


@define("CPU")
def crashes(x):
    return ctypes.string_at(0)  # crashes


@define("CPU")
def hangs(x):
    time.sleep(600)  # hangs


@torch.library.custom_op("py::square", mutates_args=())
def square(x: torch.Tensor) -> torch.Tensor:
    return x * x


def square_backward(context, grad):
    values = grad.detach().numpy() * 2  # square
    return torch.from_numpy(values) * context.saved_tensors[0]


square.register_fake(torch.empty_like)
square.register_autograd(
    square_backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
)


def define_positives(name, dtype, trailing):
    @torch.library.custom_op(f"py::{name}", mutates_args=())
    def positives(x: torch.Tensor) -> torch.Tensor:
        return (x > 0).flatten().nonzero().flatten()

    @positives.register_fake
    def _(x):
        return x.new_empty((torch.library.get_ctx().new_dynamic_size(), *trailing), dtype=dtype)


define_positives("positives", torch.int64, ())
define_positives("positives_wrong_dtype", torch.int32, ())
define_positives("positives_wrong_rank", torch.int64, (1,))


# Neither is made in the usual way: one by the older interface, and one in a namespace that PyTorch uses too.
torch._custom_ops.custom_op("py::old_style", "(Tensor x) -> Tensor")
torch._custom_ops.impl("py::old_style")(lambda x: x + 1)
torch.library.custom_op("quantization::ours", lambda x: x + 1, mutates_args=(), schema="(Tensor x) -> Tensor")
