"""`pytest --opvet-record FILE` records the operator calls that a test suite makes."""

import contextlib
import warnings
from pathlib import Path

import pytest

_LIMITS = ("max_calls", "max_elements", "max_bytes")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opvet")
    group.addoption(
        "--opvet-record", metavar="FILE", help="record the tests' operator calls in this calls file"
    )
    group.addoption(
        "--opvet-ops",
        metavar="PATTERN",
        action="append",
        default=[],
        help="the operators to record; repeatable; the default is all but PyTorch's own",
    )
    for limit in _LIMITS:
        group.addoption(
            f"--opvet-{limit.replace('_', '-')}", metavar="N", type=int, help=f"opvet.record's {limit}"
        )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("opvet_record") and not config.getoption("collectonly"):
        config.pluginmanager.register(_Recorder(config))


class _Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.stack = contextlib.ExitStack()
        self.recording: object = None

    def pytest_collection_finish(self) -> None:
        """Starts only now, so that PyTorch is first imported under the suite's own settings."""
        try:
            from opvet import record
        except ImportError as error:
            raise pytest.UsageError(f"--opvet-record: {error}") from error

        path = Path(self.config.invocation_params.dir, self.config.getoption("opvet_record"))
        if hasattr(self.config, "workerinput"):
            path = path.with_suffix(f".{self.config.workerinput['workerid']}{path.suffix}")
        limits = {
            name: value for name in _LIMITS if (value := self.config.getoption(f"opvet_{name}")) is not None
        }
        try:
            self.recording = self.stack.enter_context(
                record(path, *self.config.getoption("opvet_ops"), **limits)
            )
        except ValueError as error:
            raise pytest.UsageError(f"--opvet-record: {error}") from error

    def pytest_sessionfinish(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The summary says if nothing was recorded.
            self.stack.close()

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self.recording is not None:
            terminalreporter.write_line(str(self.recording))
