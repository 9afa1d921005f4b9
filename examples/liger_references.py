"""Plain PyTorch for some of liger-kernel's Functions. Each takes its Function's arguments."""

import torch
import torch.nn.functional as F


def wide(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def normalized(x: torch.Tensor, eps: float) -> torch.Tensor:
    return wide(x) * (wide(x).square().mean(-1, keepdim=True) + eps).rsqrt()


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float, offset: float, *_: object) -> torch.Tensor:
    return (normalized(x, eps) * (wide(weight) + offset)).to(x.dtype)


def fused_add_rms_norm(
    x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, eps: float, offset: float, *_: object
) -> tuple[torch.Tensor, torch.Tensor]:
    total = x + residual
    return rms_norm(total, weight, eps, offset), total


def layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float) -> torch.Tensor:
    return F.layer_norm(wide(x), weight.shape, wide(weight), wide(bias), eps).to(x.dtype)


def group_norm(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, _: int, groups: int, eps: float
) -> torch.Tensor:
    return F.group_norm(wide(x), groups, wide(weight), wide(bias), eps).to(x.dtype)


def poly_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float, _: bool) -> torch.Tensor:
    terms = [wide(weight[i]) * normalized(wide(x) ** (3 - i), eps) for i in range(3)]
    return (terms[0] + terms[1] + terms[2] + wide(bias)).to(x.dtype)


def dynamic_tanh(
    x: torch.Tensor, alpha: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor
) -> torch.Tensor:
    return (wide(gamma) * (wide(alpha) * wide(x)).tanh() + wide(beta)).to(x.dtype)


def silu_mul(a: torch.Tensor, b: torch.Tensor, gate: float, down: float) -> torch.Tensor:
    return (F.silu(wide(a) * gate) * wide(b) * down).to(a.dtype)


def gelu_mul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return (F.gelu(wide(a), approximate="tanh") * wide(b)).to(a.dtype)


def relu_squared(x: torch.Tensor) -> torch.Tensor:
    return x.relu().square()


def softmax(x: torch.Tensor) -> torch.Tensor:
    return x.softmax(-1)


def sparsemax(x: torch.Tensor, dim: int) -> torch.Tensor:
    """The projection onto the simplex: the threshold is the largest of the running means, less one."""
    ordered = wide(x).movedim(dim, -1).sort(descending=True).values
    counts = torch.arange(1, ordered.shape[-1] + 1)
    threshold = ((ordered.cumsum(-1) - 1) / counts).amax(-1, keepdim=True).movedim(-1, dim)
    return (wide(x) - threshold).relu().to(x.dtype)


def reduced(losses: torch.Tensor, reduction: str) -> torch.Tensor:
    if reduction == "none":
        return losses
    return losses.sum() / {"sum": 1, "mean": losses.numel(), "batchmean": len(losses)}[reduction]


def kl_divergence(prediction: torch.Tensor, target: torch.Tensor, reduction: str, *_: object) -> torch.Tensor:
    return reduced(wide(target) * (wide(target).log() - wide(prediction)), reduction)


def total_variation(p: torch.Tensor, q: torch.Tensor, _: None, reduction: str, __: int) -> torch.Tensor:
    return reduced((wide(p) - wide(q)).abs() / 2, reduction)


def cross_entropy(
    logits: torch.Tensor,
    target: torch.Tensor,
    weight: torch.Tensor | None,
    ignored: int,
    _: float,
    smoothing: float,
    reduction: str,
    *__: object,
) -> torch.Tensor:
    weight = None if weight is None else wide(weight)
    loss = F.cross_entropy(
        wide(logits), target, weight, ignore_index=ignored, reduction=reduction, label_smoothing=smoothing
    )
    return loss.to(logits.dtype)


def rope(
    q: torch.Tensor, k: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, *_: object
) -> tuple[torch.Tensor, torch.Tensor]:
    """The kernel reads the first half of each table, since the second repeats it."""
    c, s = (wide(table[:, None, :, : table.shape[-1] // 2]) for table in (cos, sin))

    def rotated(x: torch.Tensor) -> torch.Tensor:
        first, second = wide(x).chunk(2, -1)
        return torch.cat([first * c - second * s, second * c + first * s], -1).to(x.dtype)

    return rotated(q), rotated(k)
