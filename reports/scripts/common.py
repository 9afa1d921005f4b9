"""Running the call, and comparing what it gives."""

import math
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves

from .given import GRAD, call, tensors


def flat(returned: Any, *written: torch.Tensor) -> list[torch.Tensor]:
    found = [torch.as_tensor(x) for x in tree_leaves(returned) if isinstance(x, torch.Tensor | int | float)]
    return found + [x for x in written if not any(x is y for y in found)]


def results(t: Any, **options: Any) -> list[Any]:
    torch.manual_seed(0)
    return call(*t.values(), **options)


def failure(function: Any, *args: Any, **kwargs: Any) -> str:
    try:
        function(*args, **kwargs)
    except Exception as error:
        return f"{type(error).__name__}: {error}".split("\n")[0]
    return ""


def is_rejected() -> bool:
    """To turn the call down is one way to mend the fault."""
    if error := failure(results, tensors()):
        print("the call is rejected:", error)
    return bool(error)


def differ(name: str, values: Any, other_name: str, others: Any, exactly: bool = False) -> bool:
    """Prints the first pair that differs by more than rounding."""
    for a, b in zip(values, others, strict=False):
        rtol = max(1e-4, 4 * torch.finfo(b.dtype).eps) if is_inexact(b) and not exactly else 0
        size = b.to_dense().cdouble().abs().nan_to_num(0, 0).max().item() if rtol and b.numel() else 0
        if failure(torch.testing.assert_close, a, b, rtol=rtol, atol=rtol * size, equal_nan=True):
            print(f"{name}: {a!r}\n{other_name}: {b!r}")
            print(f"they are up to {(a - b).abs().max():.6g} apart" if a.shape == b.shape and size else "")
            return True
    print(f"{name} and {other_name} agree")
    return False


def differs_or_raises(name: str, function: Any, other_name: str, others: Any) -> bool:
    try:
        values = function()
    except Exception as error:
        print(f"{name}: {type(error).__name__}: {error}\n{other_name}: {others!r}")
        return True
    return differ(name, values, other_name, others)


def is_inexact(x: torch.Tensor) -> bool:
    return x.is_floating_point() or x.is_complex()


def noise(like: torch.Tensor, seed: int = 0) -> torch.Tensor:
    """Numbers that every floating dtype holds."""
    generator = torch.Generator().manual_seed(seed)
    numbers = torch.randint(-32, 33, (2, *like.shape), generator=generator, device="cpu") / 16 + 1 / 32
    return (torch.complex(*numbers.double()) if like.is_complex() else numbers[0]).to(like.device, like.dtype)


def other_numbers(t: Any) -> dict[str, torch.Tensor]:
    return {name: x * 0.75 if is_inexact(x) else x.flip(list(range(x.dim()))) for name, x in t.items()}


def copies(t: Any) -> dict[str, torch.Tensor]:
    """Contiguous, and in memory of their own."""
    plain = {name: x for name, x in t.items() if x.layout == torch.strided and not x.is_quantized}
    return dict(t) | {name: x.new_empty(x.shape).copy_(x) for name, x in plain.items()}


def widened(t: Any, dtype: torch.dtype) -> dict[str, torch.Tensor]:
    wide = {name: dtype.to_complex() if x.is_complex() else dtype for name, x in t.items() if is_inexact(x)}
    return {name: x.to(wide.get(name, x.dtype)) for name, x in t.items()}


def most_precise() -> torch.dtype | None:
    """The widest floating dtype that the operator takes, if it is wider than half."""
    wider = (torch.float64, torch.float32)
    return next((dtype for dtype in wider if not failure(results, widened(tensors(), dtype))), None)


def graph(t: Any, names: Any = GRAD, **options: Any) -> tuple[list[Any], list[Any]]:
    """The outputs that require grad, and the leaves."""
    leaves = [t[name].requires_grad_() for name in names]
    return [y for y in results(t, **options) if y.requires_grad], leaves


def backward(outputs: Any, leaves: Any, incoming: Any, **options: Any) -> list[Any]:
    found = torch.autograd.grad(outputs, leaves, incoming, allow_unused=True, **options) if outputs else []
    return [torch.zeros_like(x) if grad is None else grad for x, grad in zip(leaves, found, strict=False)]


def gradients(t: Any, incoming: Any = noise, **options: Any) -> list[Any]:
    outputs, leaves = graph(t, **options)
    return backward(outputs, leaves, [incoming(y) for y in outputs])


def duals(t: Any, tangent: Any = noise, names: Any = GRAD) -> list[Any]:
    with forward_ad.dual_level():
        outputs = results(t | {name: forward_ad.make_dual(t[name], tangent(t[name])) for name in names})
        return [forward_ad.unpack_dual(y) for y in outputs]


def tangents(t: Any, tangent: Any = noise) -> list[Any]:
    return [dual.tangent for dual in duals(t, tangent) if dual.tangent is not None]


def forms(outputs: Any) -> list[str]:
    return [f"{y.dtype}{list(y.shape)}".removeprefix("torch.").replace(" ", "") for y in outputs]


def magnitude(y: torch.Tensor) -> float:
    parts = torch.view_as_real(y.to_dense().to(torch.complex128).resolve_conj()).flatten().tolist()
    return float(sum(abs(part) for part in parts if math.isfinite(part)))
