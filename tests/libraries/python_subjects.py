"""Functions, plain functions and Modules with one fault each, and their sound twins. No operators."""

import ctypes

import torch
from torch.autograd import Function


def _scaled(slope):
    class Scaled(Function):
        @staticmethod
        def forward(ctx, x, factor: float = 3.0):
            ctx.factor = factor
            return x * factor

        @staticmethod
        def backward(ctx, grad):
            return grad * slope(ctx.factor), None

    return Scaled


class ScaledOk(_scaled(lambda factor: factor)):
    pass


class ScaledByDefault(_scaled(lambda factor: 3.0)):
    """Right at the default alone."""


scaled = ScaledOk.apply


class ShiftedOk(Function):
    """No annotation says that `eps` is a number, or `dim` an integer."""

    @staticmethod
    def forward(x, eps, dim):
        return x.sum(dim) + eps

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.dim = inputs[0].shape, inputs[2]

    @staticmethod
    def backward(ctx, grad):
        return grad.unsqueeze(ctx.dim).expand(ctx.shape) if ctx.shape else grad, None, None


class DoubledInPlaceOk(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


class DoubledUnmarked(Function):
    @staticmethod
    def forward(ctx, x):
        return x.detach().mul_(2).clone()

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


class SpoilsWhenRecorded(Function):
    @staticmethod
    def forward(ctx, x):
        result = x * 2
        if ctx.needs_input_grad[0]:
            x.data.fill_(2)
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


class Crashes(Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return ctypes.string_at(0)


def centered(x: torch.Tensor, dims: tuple[int, ...] = (-1,), *, halve: bool = False):
    assert isinstance(dims, tuple)
    return (x - x.mean(dims, keepdim=True)) * (0.5 if halve else 1)


def centered_on_the_first(x, dims, halve):
    return (x - x.mean(0, keepdim=True)) * (0.5 if halve else 1)


def accumulate(total, step):
    total.add_(step)


class _Product(Function):
    @staticmethod
    def forward(ctx, x, weight, sign):
        ctx.save_for_backward(x, weight)
        ctx.sign = sign
        return x * weight

    @staticmethod
    def backward(ctx, grad):
        x, weight = ctx.saved_tensors
        return (grad * weight).sum_to_size(x.shape), (ctx.sign * grad * x).sum_to_size(weight.shape), None


class Gain(torch.nn.Module):
    def __init__(self, sign):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.rand(2) + 0.5)
        self.sign = sign

    def forward(self, x):
        return _Product.apply(x, self.weight, self.sign)


gain_ok = Gain(1)
gain_flipped = Gain(-1)
norm_ok = torch.nn.BatchNorm1d(2)


def gain_reference(x):
    return x * gain_ok.weight
