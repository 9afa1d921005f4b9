"""The symbolic sizes of one trace: where one gets pinned, and what they come to for other inputs."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch._dynamo.source import LocalSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, StatelessSymbolicContext

# It gets the expression, its value, whether backward runs, whether a parameter did it, and the frame.
OnPin = Callable[[str, str, bool, bool, FrameType | None], None]

_TORCH = Path(torch.__file__).parent
_SYMBOLIC_CODE = (__file__, f"{_TORCH}/fx/experimental/", f"{_TORCH}/__init__.py")


class _WatchedList(list[Any]):
    def __init__(self, watch: Callable[[Any], None]) -> None:
        super().__init__()
        self._watch = watch

    def append(self, item: Any) -> None:
        super().append(item)
        self._watch(item)


class Symbols:
    def __init__(self, mode: FakeTensorMode, on_pin: OnPin) -> None:
        assert mode.shape_env is not None
        self.in_backward = False
        self._mode = mode
        self._on_pin = on_pin
        self._guards = mode.shape_env.guards = _WatchedList(self._on_guard)
        self._sizes: list[list[Any]] = []
        self._names: dict[Any, Any] = {}
        self._dispatched_on: set[Any] = set()

    def close(self) -> None:
        """A fake tensor that the subject kept may add guards later, when the engine's callback is gone."""
        self._on_pin = lambda *_: None

    def fake_of(self, tensor: torch.Tensor, name: str, symbolic: bool) -> torch.Tensor:
        """Equal sizes get symbols of their own. PyTorch leaves 0 and 1 as they are."""
        kind = DimDynamic.DYNAMIC if symbolic else DimDynamic.STATIC
        fake = self._mode.from_tensor(
            tensor,
            source=LocalSource(f"input{len(self._sizes)}"),
            symbolic_context=StatelessSymbolicContext(dynamic_sizes=[kind] * tensor.dim()),
        )
        self._sizes.append([_expression(size) for size in fake.shape])
        for dimension, size in enumerate(self._sizes[-1]):
            if size.is_Symbol:
                self._names[size] = sympy.Symbol(f"{name}.size({dimension})", integer=True, positive=True)
        return fake

    def evaluate(self, shapes: Sequence[Sequence[Any]], inputs: list[torch.Tensor]) -> list[list[int]] | None:
        """None if a guard excludes these inputs. A size that depends on values is -1."""
        values = {
            symbol: sympy.Integer(size)
            for symbols, tensor in zip(self._sizes, inputs, strict=True)
            for symbol, size in zip(symbols, tensor.shape, strict=True)
            if symbol.is_Symbol
        }
        if not all(guard.expr.xreplace(values) is sympy.true for guard in self._guards):
            return None
        sizes = [[_expression(size).xreplace(values) for size in shape] for shape in shapes]
        return [[int(size) if size.is_number else -1 for size in shape] for shape in sizes]

    def _on_guard(self, guard: Any) -> None:
        if not isinstance(guard.expr, sympy.Eq | sympy.Ne):
            return
        expression, value = sorted(guard.expr.args, key=lambda side: bool(side.is_number))
        # A remainder has few values, and so has a size that is compared with one number after another.
        if not value.is_number or "Mod(" in str(expression) or expression in self._dispatched_on:
            return
        if isinstance(guard.expr, sympy.Ne):
            if value > 1:
                self._dispatched_on.add(expression)
            return
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename.startswith(_SYMBOLIC_CODE):
            frame = frame.f_back
        by_parameter = frame is not None and frame.f_code.co_filename == f"{_TORCH}/_ops.py"
        self._on_pin(
            str(expression.xreplace(self._names)), f"{float(value):g}", self.in_backward, by_parameter, frame
        )


def _expression(size: Any) -> Any:
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)
