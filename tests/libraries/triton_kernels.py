"""Triton kernels with one fault each, their sound twins, and one that the interpreter cannot run."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def scale_kernel(x_ptr, y_ptr, count, factor, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at <= count if FAULT == "loose_mask" else at < count)
    y = x * factor.to(x.dtype)
    if FAULT == "assembly":
        y = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [y], dtype=tl.float32, is_pure=True, pack=1)
    if FAULT == "bfloat16":
        y = y.to(tl.bfloat16) + 1
    if FAULT == "no_mask":
        tl.store(y_ptr + at, y)
    else:
        tl.store(y_ptr + at, y, mask=at < count)


def launch(x, fault="", into=None):
    assert x.is_cuda
    torch._check(x.is_floating_point(), lambda: "x must be floating")
    x = x.contiguous()
    y = torch.empty_like(x) if into is None else into
    with torch.cuda.device(x.device):
        scale_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), 2.0, fault, 1024)
    return y


def _doubling(in_forward="", in_backward=""):
    class Doubling(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return launch(x, in_forward)

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx, grad):
            grad = grad.contiguous()
            return launch(grad, in_backward, grad if in_backward == "in_place" else None)

    return Doubling


class DoubledOk(_doubling()):
    pass


class StoresWithoutMask(_doubling("no_mask")):
    pass


class LoadsOneTooMany(_doubling("loose_mask")):
    pass


class BackwardStoresWithoutMask(_doubling(in_backward="no_mask")):
    pass


class OverwritesGradient(_doubling(in_backward="in_place")):
    pass


class UsesAssembly(_doubling("assembly")):
    pass


class UsesBfloat16(_doubling("bfloat16")):
    pass


class CountsProcessors(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        if x.device.type == "cuda":
            processors = torch.cuda.get_device_properties(x.device).multi_processor_count
        return launch(x) + 0 * processors


@triton.autotune([triton.Config({"BLOCK": 1024}), triton.Config({"BLOCK": 2048})], key=["width"])
@triton.jit
def gated_kernel(x_ptr, w_ptr, y_ptr, width, BLOCK: tl.constexpr):
    for start in range(0, width, BLOCK):
        column = start + tl.arange(0, BLOCK)
        at = tl.program_id(0) * width + column
        x = tl.load(x_ptr + at, mask=column < width).to(tl.float32)
        w = tl.load(w_ptr + column, mask=column < width).to(tl.float32)
        tl.store(y_ptr + at, libdevice.tanh(x) * w, mask=column < width)


class GatedOk(torch.autograd.Function):
    """It checks no shape, and only backward shows that `w` is a vector."""

    @staticmethod
    def forward(ctx, x, w):
        rows, width = x.shape
        torch._check(x.dtype == w.dtype == torch.float32, lambda: "x and w must be float32")
        ctx.save_for_backward(x, w)
        y = x.new_empty(rows, width)
        gated_kernel[(rows,)](x.contiguous(), w.contiguous(), y, width)
        return y

    @staticmethod
    def backward(ctx, grad):
        x, w = ctx.saved_tensors
        return grad * w * (1 - x.tanh() ** 2), (grad * x.tanh()).sum(0)


def gated_reference(x, w):
    return x.tanh() * w


@torch.library.custom_op("kernels::doubled_ok", mutates_args=(), device_types="cuda")
def doubled_ok(x: torch.Tensor) -> torch.Tensor:
    return launch(x)


doubled_ok.register_fake(lambda x: x.new_empty(x.shape))
doubled_ok.register_autograd(lambda ctx, grad: doubled_ok(grad))

library = torch.library.Library("kernels", "FRAGMENT")
library.define("no_mask(Tensor x) -> Tensor")
library.impl("no_mask", lambda x: launch(x, "no_mask"), "CUDA")


@triton.jit
def product_kernel(a_ptr, b_ptr, c_ptr):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(c_ptr + at, tl.dot(tl.load(a_ptr + at), tl.load(b_ptr + at), tl.zeros((16, 16), tl.float32)))


def product_ok(a, b):
    """In float64 the interpreter would store the bits of a float32."""
    c = a.new_empty(16, 16)
    product_kernel[(1,)](a.contiguous(), b.contiguous(), c)
    return c
