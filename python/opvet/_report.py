"""What a check found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: str
    """`error`, `warning` or `note`."""
    message: str
    file: str
    """Empty if unknown."""
    line: int
    call: str
    """A line of a calls file that reproduces it."""
    # A finding that a program builds from the fields above must equal the one that a check returns.
    standing: str = field(default="ordinary", compare=False)
    """Of that call: `vouched`, `ordinary` or `exotic`."""
    inherited: bool = field(default=False, compare=False)
    """An operator or a formula of PyTorch's shows the fault alone."""


@dataclass(frozen=True)
class Outcome:
    status: str
    """`pass`, `fail`, `inconclusive`, `not-applicable`, `unchecked` or `error`."""
    runs: int
    reason: str


@dataclass(frozen=True)
class Report:
    passed: bool
    """Something was compared, and no finding is an error."""
    findings: tuple[Finding, ...]
    checks: Mapping[str, Outcome]
    text: str
    """As the command line prints it."""
    opvet_failed: bool = field(default=False, compare=False)
    """opvet itself failed in a check, so the report says nothing against the operator."""

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text


class CheckFailed(AssertionError, RuntimeError):
    """A check found an error, or could compare nothing. PyTorch's checkers raise both of these kinds."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.text.rstrip())
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.report,)
