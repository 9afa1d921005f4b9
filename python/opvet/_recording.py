import contextlib
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from torch._library.custom_ops import OPDEFS
from torch._ops import OpOverload

from opvet._engine import engine
from opvet._listening import listening


@dataclass
class Recording:
    """Its counts are filled in when the recording ends."""

    path: Path
    calls: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    """How many calls were left out, repeats aside, for each reason."""

    def __str__(self) -> str:
        left_out = "".join(f"; {count} more {reason}" for reason, count in self.skipped.items())
        return (
            f"opvet recorded {self.calls} {'call' if self.calls == 1 else 'calls'} in {self.path}{left_out}"
        )


@contextlib.contextmanager
def _through_the_dispatcher() -> Iterator[None]:
    """Since 2.14 a `custom_op` takes a short cut past the dispatcher's observers. This closes it."""
    switch = "_enable_pyobj_dispatch"
    if not hasattr(OpOverload, switch):
        yield
        return
    overloads = (definition._opoverload for definition in list(OPDEFS.values()))
    wanted = {op: True for op in overloads if getattr(op, "_pyobj_dispatcher", None)}
    for op in wanted:
        getattr(op, switch)(False)
    try:
        with mock.patch.object(OpOverload, switch, lambda op, enabled=True: wanted.update({op: enabled})):
            yield
    finally:
        for op, enabled in wanted.items():
            getattr(op, switch)(enabled)


@contextlib.contextmanager
def record(
    path: str | os.PathLike[str],
    *patterns: str,
    by_value: bool = False,
    max_calls: int = 100,
    max_elements: int = 1 << 16,
    max_bytes: int = 1 << 24,
) -> Iterator[Recording]:
    """Writes the calls that any thread makes meanwhile to a calls file, even if the block raises.

    Args:
        path: The file to replace. If no call is recorded, an existing one is left alone.
        patterns: Globs over `namespace::name.overload` or `module:name`. The default is all but PyTorch's own
            operators.
        by_value: Also keep a call that differs from an earlier one only in its tensors' values.
        max_calls: For each operator.
        max_elements: For the tensors of one call together.
        max_bytes: For the file.
    """
    if min(max_calls, max_elements, max_bytes) < 1:
        raise ValueError("max_calls, max_elements and max_bytes must be positive")
    recording = Recording(Path(path).absolute())
    recorder = engine.start_recording(
        os.fsencode(recording.path), list(patterns), by_value, max_calls, max_elements, max_bytes
    )
    try:
        with _through_the_dispatcher(), listening(patterns, recorder):
            yield recording
    finally:
        recording.calls, recording.skipped = recorder.stop()
    if recording.calls == 0:
        warnings.warn(str(recording), stacklevel=3)
