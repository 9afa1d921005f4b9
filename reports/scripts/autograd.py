"""The rules on derivatives."""

import itertools
import warnings
from typing import Any

import torch
from torch.autograd import forward_ad

from .common import (
    backward,
    copies,
    differ,
    differs_or_raises,
    duals,
    failure,
    gradients,
    graph,
    is_inexact,
    is_rejected,
    most_precise,
    noise,
    results,
    widened,
)
from .given import CONCERNED, GRAD, tensors


def precise_tensors() -> Any:
    dtype = most_precise()
    return copies(widened(tensors(), dtype) if dtype else tensors())


def total(outputs: Any) -> Any:
    """A weighted sum, in which an error in any element shows."""
    dense = [y if y.layout == torch.strided else y.to_dense() for y in outputs]
    terms = [(y * noise(y, seed).conj()).real.double() for seed, y in enumerate(dense)]
    return sum(term.where(term.isfinite(), 0).sum() for term in terms)


def by_backward(function: Any, x: Any, direction: Any) -> float:
    x = x.clone().requires_grad_()
    y = function(x)
    grads = backward([y] if y.requires_grad else [], [x], None)
    return float(sum((grad.conj() * direction).real.double().sum() for grad in grads))


def by_forward_ad(function: Any, x: Any, direction: Any) -> float:
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(x.clone(), direction))).tangent
        return 0.0 if tangent is None else float(tangent.detach())


def slope_is_wrong(function: Any, x: Any, formula: Any, least_step: float = 0) -> bool:
    """Compares the formula with finite differences, at x and near it, wherever the function is smooth."""
    steps = [
        step
        for step in (2**-20, 2**-12, 2**-7, 2**-3)
        if step > max(least_step, 8 * torch.finfo(x.dtype).eps)
    ]
    for point, direction in itertools.product((x, x + noise(x, 7) / 64), (noise(x, 8), x)):
        for step in steps:
            a, b, c = (float(function(point + move * direction).detach()) for move in (-step, 0, step))
            slope, bend, claimed = (
                (c - a) / step / 2,
                abs(c - 2 * b + a) / step,
                formula(function, point, direction),
            )
            margin = (1e-3 if step < 2**-10 else 3e-2) * max(abs(slope), 0.01)
            if bend <= 4 * margin and (a != c or step == steps[-1] or claimed == 0):
                if not abs(claimed - slope) <= margin + 2 * bend:
                    print(f"at {point!r}\nalong {direction!r}")
                    print(f"the formula says {claimed:.6g}, and finite differences {slope:.6g}")
                    return True
                break
    return False


def first_derivative_is_wrong(formula: Any) -> bool:
    t = precise_tensors()
    probe = results({name: x.clone().requires_grad_(name in GRAD) for name, x in t.items()})
    used = [i for i, y in enumerate(probe) if y.requires_grad] or [
        i for i, y in enumerate(probe) if is_inexact(y)
    ]
    for name, marked, chosen in itertools.product(
        CONCERNED, (GRAD, []), [used, *([i] for i in used[1:] and used)]
    ):

        def function(x: Any, name: str = name, marked: Any = marked, chosen: Any = chosen) -> Any:
            outputs = results({n: y.clone().requires_grad_(n in marked) for n, y in t.items()} | {name: x})
            return total([outputs[i] for i in chosen])

        if not failure(formula, function, t[name], t[name]) and slope_is_wrong(function, t[name], formula):
            print(f"that is the derivative in {name} of a weighted sum of the outputs {chosen}")
            return True
    print(f"the derivatives in {CONCERNED} agree with finite differences")
    return False


def autograd_wrong() -> bool:
    return not is_rejected() and first_derivative_is_wrong(by_backward)


def wrong_tangent() -> bool:
    return not is_rejected() and first_derivative_is_wrong(by_forward_ad)


def autograd_second() -> bool:
    t = precise_tensors()
    for name in CONCERNED or GRAD:

        def gradient(x: Any, name: str = name) -> Any:
            x = x if x.requires_grad else x.clone().requires_grad_()
            outputs, leaves = graph({n: y.clone() for n, y in t.items()} | {name: x})
            return total(
                backward(outputs, leaves, [noise(y).requires_grad_() for y in outputs], create_graph=True)
            )

        def tangent(x: Any, name: str = name) -> Any:
            def summed(x: Any) -> Any:
                return total(
                    filter(is_inexact, results({n: y.clone() for n, y in t.items()} | {name: x.clone()}))
                )

            return torch.func.jvp(summed, (x,), (noise(x, 1),))[1]

        def by_jvp(function: Any, x: Any, direction: Any) -> float:
            return float(torch.func.jvp(function, (x,), (direction,))[1])

        for function, formula in ((gradient, by_backward), (gradient, by_forward_ad), (tangent, by_jvp)):
            error = failure(formula, function, t[name], t[name])
            print(f"the {function.__name__} of {name}, {formula.__name__}: {error}")
            if is_accident(error) and formula is by_backward:
                return True
            if not error and slope_is_wrong(function, t[name], formula):
                return True
    return not CONCERNED and second_in_gradient()


def second_in_gradient() -> bool:
    """Backward is linear in its incoming gradient, and a second derivative must see that."""

    def gradient(x: Any) -> Any:
        outputs, leaves = graph(precise_tensors())
        incoming = [(x * noise(y)).to(y.dtype) for y in outputs]
        return total(backward(outputs, leaves, incoming, create_graph=True))

    scale = torch.ones((), dtype=torch.float64)
    error = failure(by_backward, gradient, scale, scale)
    print("the gradients, as the incoming ones grow:", error)
    return is_accident(error) if error else slope_is_wrong(gradient, scale, by_backward, least_step=2**-4)


def is_accident(error: str) -> bool:
    """Whether a derivative raised other than to say that there is none."""
    refusals = (
        "not implemented",
        "not support",
        "n't support",
        "differentiable",
        "no autograd",
        "implement the",
    )
    return bool(error) and (
        "' not implemented for '" in error or not any(words in error for words in refusals)
    )


def autograd_raises() -> bool:
    def pull_back(names: Any, only: Any) -> None:
        outputs, leaves = graph(tensors(), names)
        backward(outputs[only], leaves, [noise(y) for y in outputs[only]])

    if is_rejected():
        return False
    print("forward:", results(tensors()))
    for names in [GRAD, *([name] for name in GRAD)]:
        errors = [
            failure(pull_back, names, only) for only in (slice(None), slice(1), slice(1, 2), slice(2, 3))
        ]
        for error in filter(is_accident, [*errors, failure(duals, tensors(), names=names)]):
            print(f"its derivative in {names}: {error}")
            return True
    print("its derivatives run, or say that they are left out")
    return False


def autograd_missing() -> bool:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        print("gradients:", failure(gradients, tensors()) or gradients(tensors()))
    complaints = [str(one.message) for one in caught if "was not registered" in str(one.message)]
    print("PyTorch warns:", complaints[0] if complaints else "of nothing")
    return bool(complaints)


def autograd_no_tangent() -> bool:
    error = failure(duals, tensors())
    found = [] if error else [dual.tangent for dual in duals(tensors())]
    print("tangents:", error or found)
    return bool(found) and all(tangent is None for tangent in found)


def autograd_mutation() -> bool:
    t = tensors()
    outputs, leaves = graph(t)
    incoming = [noise(y) for y in outputs]
    watched = [*t.values(), *outputs, *incoming]
    before = [x.detach().clone() for x in watched]
    first = [grad.clone() for grad in backward(outputs, leaves, incoming, retain_graph=True)]
    if differ("after backward", watched, "before it", before, exactly=True):
        return True
    return differs_or_raises(
        "a second backward", lambda: backward(outputs, leaves, incoming), "the first", first
    )
