"""The rules on values, second derivatives and memory beside the arguments."""

import functools
import math
from collections.abc import Callable

import torch
from torch.autograd.gradcheck import GradcheckError

from .calls import Call, Json, Tensors, differ, is_inexact, outcome, random_like, tensors_in


def _widened(call: Call, dtype: torch.dtype) -> Tensors:
    return [t.to(torch.promote_types(t.dtype, dtype)) if is_inexact(t) else t for t in call.fresh()]


def _far_apart(ours: torch.Tensor, exact: torch.Tensor, epsilon: float) -> str | None:
    """By more than eight epsilons, and a thousandth, of the largest exact element."""
    exact = exact.to(torch.promote_types(exact.dtype, torch.float64))
    gaps = (ours.to(exact.dtype) - exact).abs().nan_to_num(math.inf)[exact.isfinite()]
    largest = exact[exact.isfinite()].abs().max() if len(gaps) else 0
    if len(gaps) and gaps.max() > max(8 * epsilon, 1e-3) * largest:
        return f"it is off by {gaps.max():.3g}, where the exact elements reach {largest:.3g}"
    return None


def precision(call: Call, finding: Json) -> str | None:
    def observe(tensors: Tensors) -> Tensors:
        if not finding["concerns"].startswith("gradient"):
            return tensors_in(call.results(tensors))
        return tensors_in(call.gradients(tensors, call.differentiated(), incoming))

    def incoming(like: torch.Tensor) -> torch.Tensor:
        return random_like(like).real.bfloat16().to(like.dtype)

    ours = observe(call.fresh())
    epsilon = max(torch.finfo(t.dtype).eps for t in [*ours, *call.fresh()] if is_inexact(t))
    call.context = {}
    exact = outcome(observe, _widened(call, torch.float64))[0] or observe(_widened(call, torch.float32))
    pairs = zip(ours, exact, strict=True)
    return next(filter(None, (_far_apart(a.detach(), b.detach(), epsilon) for a, b in pairs)), None)


def _forward_over_forward(function: Callable[..., tuple[torch.Tensor, ...]], x: torch.Tensor) -> str | None:
    first, second = random_like(x, 1), random_like(x, 2)

    def tangents(at: torch.Tensor) -> Tensors:
        return tensors_in(torch.func.jvp(function, (at,), (first,))[1])

    nested = tensors_in(torch.func.jvp(tangents, (x,), (second,))[1])
    sides = zip(tangents(x + 1e-6 * second), tangents(x - 1e-6 * second), strict=True)
    slopes = [(after - before) / 2e-6 for after, before in sides]
    return "jvp of jvp differs from finite differences of jvp" if differ(nested, slopes) else None


def second(call: Call, finding: Json) -> str | None:
    given = [tensor.contiguous() for tensor in _widened(call, torch.float64)]
    slots = call.differentiated()

    def outputs(places: list[int], values: tuple[torch.Tensor, ...]) -> Tensors:
        tensors = [dict(zip(places, values, strict=True)).get(i, t).clone() for i, t in enumerate(given)]
        return tensors_in(call.results(tensors))

    leaves = tuple(given[slot].clone().requires_grad_() for slot in slots)
    kept = [index for index, output in enumerate(outputs(slots, leaves)) if output.requires_grad]

    def function(places: list[int], *values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(output for index, output in enumerate(outputs(places, values)) if index in kept)

    if "forward over forward" in finding["message"]:
        slot = next(slot for slot in slots if call.slots[slot].argument == finding["concerns"])
        return _forward_over_forward(functools.partial(function, [slot]), given[slot])
    try:
        torch.autograd.gradgradcheck(
            functools.partial(function, slots),
            leaves,
            check_undefined_grad=False,
            check_fwd_over_rev="forward over reverse" in finding["message"],
        )
    except RuntimeError as error:
        if not isinstance(error, GradcheckError) and finding["concerns"] != "raises":
            raise
        return "gradgradcheck: " + str(error).splitlines()[0]
    return None


def bounds(call: Call, _: Json) -> str | None:
    def beside(filler: float) -> Tensors:
        def padded(tensor: torch.Tensor) -> torch.Tensor:
            memory = tensor.new_full((tensor.numel() + 8192,), filler if is_inexact(tensor) else 0)
            return memory[4096:-4096].view(tensor.shape).copy_(tensor)

        return [padded(tensor) for tensor in call.fresh()]

    changed = differ(call.results(beside(0)), call.results(beside(1000)))
    return "the results change with what lies beside the arguments" if changed else None
