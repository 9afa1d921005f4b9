"""PyTorch's tracers, for the engine. They take a function from tensors to a flat list of results."""

import contextlib
import functools
import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch._functorch.config
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensorMode,
)
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from opvet._symbols import OnPin, Symbols

Results = list[torch.Tensor | None]
Function = Callable[..., Results]

_LOGS = [
    logging.getLogger(module)
    for module in (FakeTensorMode.__module__, ShapeEnv.__module__, "torch.fx.experimental.recording")
]


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """The settings of a trace. The tracers would log a traceback for each call that they reject."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        stack.enter_context(
            torch._functorch.config.patch(
                # As under torch.compile: a kernel that takes a fake's pointer raises, and does not crash.
                fake_tensor_allow_unsafe_data_ptr_access=False,
                # That check raises only where `CI` is set, and aliases are the schema check's to report.
                check_custom_op_aliasing=False,
            )
        )
        for log in _LOGS:
            stack.callback(setattr, log, "disabled", log.disabled)
            log.disabled = True
        yield


def _fake_mode() -> FakeTensorMode:
    # A fallback would run the real kernel, and so compare it with itself.
    return FakeTensorMode(shape_env=ShapeEnv(), allow_fallback_kernels=False, allow_non_fake_inputs=True)


@contextlib.contextmanager
def faking() -> Iterator[Callable[[torch.Tensor], torch.Tensor]]:
    """Turns FakeTensorMode on, and gives the function that makes a real tensor's fake."""
    with _tracing(), _fake_mode() as mode:
        yield functools.partial(mode.from_tensor, static_shapes=True)


def trace(
    function: Function,
    inputs: list[torch.Tensor],
    names: list[str],
    differentiated: list[int],
    symbolic: bool,
    others: list[list[torch.Tensor]],
    on_pin: OnPin,
) -> list[list[list[int]] | None]:
    """Runs forward and backward on fake tensors, and gives the results' shapes for each of the others."""
    with (
        _tracing(),
        _fake_mode() as mode,
        enable_python_dispatcher(),
        contextlib.closing(Symbols(mode, on_pin)) as symbols,
    ):
        fakes = [symbols.fake_of(tensor, name, symbolic) for tensor, name in zip(inputs, names, strict=True)]
        leaves = [fakes[place].requires_grad_() for place in differentiated]
        # A leaf cannot be written.
        results = function(*(fake.clone() if fake.requires_grad else fake for fake in fakes))
        shapes = [() if result is None else result.shape for result in results]
        roots = [result for result in results if result is not None and result.requires_grad]
        if leaves and roots:
            symbols.in_backward = True
            torch.autograd.grad(
                roots, leaves, [root.new_empty(root.shape) for root in roots], allow_unused=True
            )
    return [symbols.evaluate(shapes, other) for other in others]


def functionalized(function: Function, inputs: list[torch.Tensor]) -> Results:
    def unwrapped(tensor: torch.Tensor | None) -> Any:
        return tensor.from_functional() if isinstance(tensor, FunctionalTensor) else tensor

    with _tracing(), FunctionalTensorMode():
        wrapped = [FunctionalTensor.to_functional(tensor) for tensor in inputs]
        results = [unwrapped(result) for result in function(*wrapped)]
        finals = [unwrapped(tensor) for tensor in wrapped]
    # A view of an input must not follow the writes below.
    results = [None if result is None else result.clone() for result in results]
    for tensor, final in zip(inputs, finals, strict=True):
        if final is not tensor:
            tensor.set_(final.clone())
    return results


def compiled(function: Function, inputs: list[torch.Tensor], may_capture: bool) -> Results:
    # This import defines operators of Inductor, which a pattern such as `prims::*` must not match.
    from torch._functorch.aot_autograd import aot_function, make_boxed_func  # type: ignore[attr-defined]

    def in_trace(*tensors: torch.Tensor) -> Results:
        mode = detect_fake_mode(tensors)
        if mode is not None and may_capture:
            mode.allow_non_fake_inputs = True
        return function(*tensors)

    def run(dynamic: bool) -> Results:
        traced = aot_function(in_trace, lambda graph, _: make_boxed_func(graph), dynamic=dynamic)
        return list(traced(*inputs))

    with _tracing():
        try:
            return run(dynamic=True)
        except Exception:
            # What raises only with symbolic sizes is another check's to report.
            with contextlib.suppress(DataDependentOutputException, DynamicOutputShapeException):
                return run(dynamic=False)
            raise
