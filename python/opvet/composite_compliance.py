"""The entry points of `torch.testing._internal.composite_compliance`, on opvet's engine.

Each raises `opvet.CheckFailed`, which is both a RuntimeError and an AssertionError, with all the findings.
"""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from opvet._engine import engine
from opvet._report import CheckFailed, Report
from opvet._subject import Compare, name_of, operator_name, run_checks

__all__ = ["check_all_permutations", "check_backward_formula", "check_forward_ad_formula", "check_with_mode"]

_Function = Callable[..., Any]
_Kwargs = Mapping[str, Any] | None

# Without variants, only the tensors that require grad are differentiated.
_OPTIONS = engine.CheckOptions(["composite"], ["runtime/rejects"], [], 0, False, "", None, None, [])


def check_all_permutations(
    op: _Function, args: Sequence[Any], kwargs: _Kwargs, assert_equal_fn: _Function | None
) -> None:
    """Checks the call under every wrapped/plain choice of its tensors."""
    __tracebackhide__ = True
    _judge("forward", _Watched(op), args, kwargs, assert_equal_fn)


def check_with_mode(
    op: _Function, args: Sequence[Any], kwargs: _Kwargs, assert_equal_fn: _Function | None
) -> None:
    """Checks the call with everything wrapped, the results of factories too."""
    __tracebackhide__ = True
    _judge("mode", _Watched(op), args, kwargs, assert_equal_fn)


def check_backward_formula(
    op: _Function,
    args: Sequence[Any],
    kwargs: _Kwargs,
    output_process_fn_grad: _Function | None = None,
    gradcheck_wrapper: _Function | None = None,
    assert_equal_fn: _Function | None = None,
) -> None:
    """Checks backward under every choice of inputs and incoming gradients."""
    __tracebackhide__ = True

    def assert_equal(actual: torch.Tensor, expected: torch.Tensor) -> None:
        if assert_equal_fn is not None:
            assert_equal_fn((actual,), (expected,), equal_nan=True)

    watched = _Watched(op, gradcheck_wrapper, output_process_fn_grad)
    _judge("backward", watched, args, kwargs, assert_equal_fn and assert_equal)


def check_forward_ad_formula(
    op: _Function,
    args: Sequence[Any],
    kwargs: _Kwargs,
    gradcheck_wrapper: _Function | None = None,
    assert_equal_fn: _Function | None = None,
) -> None:
    """Checks forward AD under every choice of primals and tangents."""
    __tracebackhide__ = True
    assert_equal = assert_equal_fn and functools.partial(assert_equal_fn, equal_nan=True)
    _judge("forward-ad", _Watched(op, gradcheck_wrapper), args, kwargs, assert_equal)


class _Watched:
    """The call with its wrappers. If nothing was compared, the first exception says why."""

    def __init__(
        self, op: _Function, wrapper: _Function | None = None, process: _Function | None = None
    ) -> None:
        self.op, self.wrapper, self.process = op, wrapper, process
        self.__name__ = name_of(op)
        self.__wrapped__ = op
        self.raised: Exception | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = (
                self.op(*args, **kwargs) if self.wrapper is None else self.wrapper(self.op, *args, **kwargs)
            )
            return result if self.process is None else self.process(result)
        except Exception as error:
            self.raised = self.raised or error
            raise

    def comparison(self, assert_equal: _Function) -> Compare:
        def compare(actual: torch.Tensor, expected: torch.Tensor) -> str | None:
            try:
                assert_equal(actual, expected)
            except Exception as error:
                self.raised = self.raised or error
                return "fails assert_equal_fn: " + " ".join(str(error).split())
            return None

        return compare


def _judge(
    check: str, watched: _Watched, args: Sequence[Any], kwargs: _Kwargs, assert_equal: _Function | None
) -> None:
    __tracebackhide__ = True
    bare = watched.wrapper is None and watched.process is None
    # An operator's schema says what it may write, which a callable cannot.
    subject = watched.op if bare and operator_name(watched.op, args, kwargs or {}) else watched
    report = run_checks(
        subject, args, kwargs, _OPTIONS, check, watched.comparison(assert_equal) if assert_equal else None
    )
    if report.passed:
        return
    if watched.raised is not None and not report.findings:
        raise watched.raised
    if not _has_nothing_to_check(report, check):
        raise CheckFailed(report)
    warnings.warn(f"{watched.__name__}: nothing was compared: {report.checks[check].reason}", stacklevel=3)


def _has_nothing_to_check(report: Report, check: str) -> bool:
    """PyTorch's checker passes a call without tensors or values, and one whose derivatives are all absent."""
    reasons = (
        "the call has no tensor",
        "no gradient reaches an argument",
        "no output has a tangent",
        "its results are all NaN, None or empty",
    )
    return check in report.checks and report.checks[check].reason in reasons
