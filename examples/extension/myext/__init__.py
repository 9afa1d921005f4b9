"""The kernel is in C++; the fake kernel and the derivative are registered here."""

import importlib
from typing import Any

import torch

importlib.import_module("myext._C")


def _fake(x: torch.Tensor, slope: float) -> torch.Tensor:
    return x.new_empty(x.shape)


def _save(ctx: Any, inputs: tuple[torch.Tensor, float], output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.slope = inputs[1]


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
    return torch.where(ctx.saved_tensors[0] > 0, grad, grad * ctx.slope), None


torch.library.register_fake("myext::leaky", _fake)
torch.library.register_autograd("myext::leaky", _backward, setup_context=_save)
