import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from opvet._engine import engine
from opvet._report import CheckFailed, Report
from opvet._subject import run_checks, words

StrPath = str | os.PathLike[str]


def _as_function(reference: Callable[..., Any] | str | None) -> Callable[..., Any] | None:
    if isinstance(reference, str) and "::" in reference:
        try:
            return operator.attrgetter(reference.replace("::", "."))(torch.ops)  # type: ignore[no-any-return]
        except AttributeError:
            raise ValueError(f"unknown operator '{reference}'") from None
    if reference is not None and not callable(reference):
        raise TypeError(f"reference must be a function, an operator or an operator's name, not {reference!r}")
    return reference


def check(
    op: Callable[..., Any] | str,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    select: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    specs: StrPath | Sequence[StrPath] = (),
    seed: int = 0,
    variants: bool = True,
    device: object = None,
    rtol: float | None = None,
    atol: float | None = None,
    mutates_args: str | Sequence[str] = (),
    raise_exception: bool = True,
    reference: Callable[..., Any] | str | None = None,
) -> Report:
    """Checks one call, on copies of its tensors, in this process.

    Args:
        op: An operator (an overload, a packet, a `custom_op` or a name), an `autograd.Function`, a Module
            or any other callable.
        args, kwargs: A call that it accepts.
        select, ignore: Rules or groups, such as `"composite"`. The default is all.
        specs: Spec files.
        seed: For random operators, incoming gradients and tangents.
        variants: Also try other dtypes and layouts, and differentiate a call that marks no tensor.
        device: The device to check on, and to compare with CPU. The default is that of the tensors.
        rtol, atol: Together they replace the tolerances of the dtype.
        mutates_args: The arguments that a callable writes.
        raise_exception: If false, return the report even if it did not pass.
        reference: A function or an operator that computes what `op` should, from the same arguments.

    Raises:
        CheckFailed: A finding is an error, or nothing was compared, as when `op` rejects the call.
        ValueError, TypeError: The arguments do not fit the schema, or an option is wrong.
    """
    __tracebackhide__ = True
    paths = [specs] if isinstance(specs, str | os.PathLike) else specs
    options = engine.CheckOptions(
        words(select),
        words(ignore),
        [os.fsencode(path) for path in paths],
        seed,
        variants,
        "" if device is None else str(device),
        rtol,
        atol,
        words(mutates_args),
    )
    report = run_checks(op, args, kwargs, options, reference=_as_function(reference), has_specs=bool(paths))
    outcome = report.checks.get("reference")
    if outcome is not None and outcome.status in ("unchecked", "inconclusive"):
        warnings.warn(f"nothing was compared with the reference: {outcome.reason}", stacklevel=2)
    if raise_exception and not report.passed:
        raise CheckFailed(report)
    return report
