"""The autograd rules, through torch.autograd.gradcheck."""

import warnings
from collections.abc import Callable

import torch
from torch.autograd.gradcheck import GradcheckError

from .calls import Call, Json, Tensors, failure, is_accident, is_inexact, random_like, tensors_in

Function = Callable[[torch.Tensor], tuple[torch.Tensor, ...]]


def _in_double(call: Call) -> Tensors:
    return [t.to(torch.promote_types(t.dtype, torch.float64)) if is_inexact(t) else t for t in call.fresh()]


def _as_function(call: Call, slot: int) -> Function:
    """The finite elements of the outputs that require grad, as a function of one tensor."""

    def outputs(x: torch.Tensor) -> Tensors:
        tensors = _in_double(call)
        tensors[slot] = x.clone()
        return tensors_in(call.results(tensors))

    given = outputs(_in_double(call)[slot].contiguous().requires_grad_())
    kept = {index: output.isfinite() for index, output in enumerate(given) if output.requires_grad}
    return lambda x: tuple(output[kept[index]] for index, output in enumerate(outputs(x)) if index in kept)


def _is_smooth(function: Function, x: torch.Tensor) -> bool:
    """Whether the slope along a random direction is the same here and all around."""
    direction = random_like(x)

    def slope(at: torch.Tensor) -> torch.Tensor:
        pairs = zip(function(at + 1e-7 * direction), function(at), strict=True)
        return torch.cat([(after - before).flatten() / 1e-7 for after, before in pairs])

    around = [x + sign * 1e-5 * random_like(x, seed) for seed in range(1, 5) for sign in (1, -1)]
    return all(torch.allclose(slope(point), slope(x), rtol=0.02, atol=0.02) for point in around)


def _gradcheck_failure(function: Function, x: torch.Tensor) -> str | None:
    for forward in (False, True):
        try:
            torch.autograd.gradcheck(
                function,
                (x.clone().requires_grad_(),),
                check_forward_ad=forward,
                check_backward_ad=not forward,
                check_undefined_grad=False,
                nondet_tol=1e-9,
            )
        except GradcheckError as error:
            return "gradcheck: " + str(error).splitlines()[0]
        except (RuntimeError, NotImplementedError):
            continue
    return None


def wrong(call: Call, finding: Json) -> str | None:
    """gradcheck fails at a point where the function is smooth: the given one, or one near it."""
    for slot in call.differentiated():
        if call.slots[slot].argument != finding.get("concerns", call.slots[slot].argument):
            continue
        function = _as_function(call, slot)
        given = _in_double(call)[slot].contiguous()
        for x in (given, given + 0.01 * random_like(given, 9)):
            if _is_smooth(function, x) and (evidence := _gradcheck_failure(function, x)):
                return evidence
    return None


def _expanded(like: torch.Tensor) -> torch.Tensor:
    """The incoming gradient that `like.sum().backward()` gives."""
    return like.new_ones(()).expand(like.shape)


def raises(call: Call, _: Json) -> str | None:
    everything = call.differentiated()
    outputs = len(call.record(call.fresh(), everything))
    for slots in [everything, *([slot] for slot in everything)]:
        errors = [
            failure(call.duals, call.fresh(), slots),
            failure(call.gradients, call.fresh(), slots, _expanded),
        ]
        for only in [None, *range(outputs)]:
            errors.append(failure(call.gradients, call.fresh(), slots, only=only))
        for error in errors:
            if is_accident(error):
                return f"forward accepts the call, but its derivative raises: {error}"
    return None


def missing(call: Call, _: Json) -> str | None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        error = failure(lambda: call.gradients(call.fresh(), call.differentiated()))
    said = [error or "", *(str(warning.message) for warning in caught)]
    complaint = next(
        (text for text in said if "was not registered" in text or "no autograd formula" in text), None
    )
    return complaint or wrong(call, {})
