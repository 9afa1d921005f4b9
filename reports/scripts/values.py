"""The rules on values."""

import math
from typing import Any

import torch

from .common import (
    differ,
    failure,
    is_inexact,
    is_rejected,
    magnitude,
    most_precise,
    results,
    widened,
)
from .given import REFERENCE, SUMS, observe, tensors


def is_far(name: str, exact: Any) -> bool:
    ours = observe(tensors())
    return differ("the operator", ours, name, [b.to(a.dtype) for a, b in zip(ours, exact, strict=False)])


def values_reference() -> bool:
    def exact(dtype: Any) -> list[Any]:
        return observe(widened(tensors(), dtype) if dtype else tensors(), op=REFERENCE, autocast=False)

    return not is_rejected() and is_far(
        "the reference", exact(None if failure(exact, torch.float64) else torch.float64)
    )


def values_precision() -> bool:
    dtype = most_precise() or torch.float16
    return not is_rejected() and is_far(f"in {dtype}", observe(widened(tensors(), dtype), autocast=False))


def values_position() -> bool:
    """The arguments repeat every 7 elements, so the results should."""
    found = [y.flatten() for y in results(tensors()) if y.numel() > 7]
    return differ("the last elements", [y[7:] for y in found], "equal ones", [y[:-7] for y in found])


def values_changed() -> bool:
    """What is right stands in the baseline, so this tells only whether the results changed again."""
    now = [magnitude(y) for y in results(tensors()) if is_inexact(y) or not y.is_quantized]
    print(f"the sums of the results' magnitudes: {now}\nwhen the change was found: {SUMS}")
    return all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(now, SUMS, strict=False))
