"""All of opvet's changes to Triton's interpreter. They hold for the versions that `.ci/extended triton` runs.

A launch is a leaf: the kernel works on the tensors' own memory, and no operator is called. Each pointer
carries the number of its tensor in its high bits, so a load or a store outside that tensor is caught before
it happens.
"""

import contextlib
import functools
import math
import traceback
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from unittest import mock

import numpy as np
import torch
import triton
import triton.language as tl
from torch._subclasses.fake_tensor import FakeTensor
from triton.language.extra import libdevice
from triton.runtime import interpreter
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import InterpreterError

from opvet._engine import engine

VERSIONS = ("3.6", "3.7", "3.8", "3.9")

_TAG_SHIFT = 48
_MIDDLE = 1 << (_TAG_SHIFT - 1)
"""Where a tensor's memory starts among the addresses with its tag."""


class InterpreterLimit(RuntimeError):
    """The compiler could do it. The text goes on from "Triton's interpreter"."""


class KernelOverrun(RuntimeError):
    def __init__(self, text: str, tensor: str, elements: int, is_unmasked_tail: bool) -> None:
        super().__init__(text)
        self.facts = (tensor, elements, is_unmasked_tail)


@dataclass
class _Memory:
    name: str
    address: int
    size: int
    itemsize: int


@dataclass
class _Launch:
    kernel: str = ""
    names: dict[int, str] = field(default_factory=dict)
    """Of the arguments, by `id`."""
    memories: list[_Memory] = field(default_factory=list)
    steps: int = 1


_launches: list[_Launch] = []


def _computable(dtype: Any) -> Any:
    """NumPy lacks the others, and the interpreter would do arithmetic on their bits."""
    if dtype.scalar.is_bf16() or dtype.scalar.is_fp8():
        raise InterpreterLimit(f"does not compute in {'bfloat16' if dtype.scalar.is_bf16() else 'float8'}")
    return dtype


@functools.cache
def _pointer_type(dtype: Any) -> Any:
    if getattr(dtype, "is_complex", False):
        raise InterpreterLimit("has no complex numbers")
    pointer = tl.str_to_ty(triton.runtime.jit.mangle_type(triton.MockTensor(dtype)), None)
    _computable(pointer.element_ty)
    return pointer


def _converted(original: Callable[[Any], Any], argument: Any) -> Any:
    """The compiler passes floats as float32, and the interpreter would leave them Python's."""
    if isinstance(argument, bool | float):
        kind, dtype = (np.bool_, tl.int1) if isinstance(argument, bool) else (np.float32, tl.float32)
        return tl.tensor(interpreter.TensorHandle(np.array([argument], dtype=kind), dtype), dtype)
    if not hasattr(argument, "data_ptr"):
        return original(argument)
    tensor = interpreter._unwrap_tensor(argument)
    memory = engine.memory_of(tensor)
    if memory is None:
        raise InterpreterLimit("cannot launch a kernel under a tracer or a transform, or off CPU")
    launch = _launches[-1]
    launch.memories.append(_Memory(launch.names.get(id(argument), "an argument"), *memory, tensor.itemsize))
    address = (len(launch.memories) << _TAG_SHIFT) + _MIDDLE + tensor.storage_offset() * tensor.itemsize
    pointer = _pointer_type(argument.dtype)
    return tl.tensor(interpreter.TensorHandle(np.array([address], dtype=np.uint64), pointer), pointer)


def _overrun(memory: _Memory, offsets: Any, outside: Any, verb: str, has_mask: bool) -> KernelOverrun:
    elements = memory.size // memory.itemsize
    first = offsets[outside][0] // memory.itemsize
    text = f"{verb} outside {memory.name} in {_launches[-1].kernel}: element {first} of {elements}"
    return KernelOverrun(text, memory.name, elements, not has_mask and not outside[0])


def _addresses(pointers: Any, mask: Any, verb: str) -> Any:
    """The real ones. A pointer that the kernel read from a tensor has no tag, and is left as it is."""
    launch = _launches[-1]
    launch.steps += 1
    mask = np.broadcast_to(mask, pointers.shape)
    live = pointers[mask]
    if live.size == 0:
        return pointers
    first, last = int(live.min()), int(live.max())
    tag = first >> _TAG_SHIFT
    if tag != last >> _TAG_SHIFT:
        tags = pointers >> np.uint64(_TAG_SHIFT)
        real = pointers
        for one in np.unique(tags[mask]):
            real = np.where(tags == one, _addresses(pointers, mask & (tags == one), verb), real)
        return real
    if not 0 < tag <= len(launch.memories):
        return pointers
    memory, start = launch.memories[tag - 1], (tag << _TAG_SHIFT) + _MIDDLE
    if first < start or last >= start + memory.size:
        offsets = live.astype(np.int64) - start
        raise _overrun(memory, offsets, (offsets < 0) | (offsets >= memory.size), verb, not mask.all())
    return pointers - np.uint64(start - memory.address)


def _stored(original: Callable[..., Any], pointers: Any, value: Any, *more: Any) -> Any:
    """After `tl.dot` of float64 into float32, the interpreter would store one type's bits as the other's."""
    if value.data.itemsize < pointers.get_element_ty().primitive_bitwidth // 8:
        raise InterpreterLimit(f"loses track of a dtype in {_launches[-1].kernel}")
    return original(pointers, value, *more)


def _guarded(memory: Any) -> types.SimpleNamespace:
    """The compiled module through which every load and store goes."""
    guards = {
        "load": lambda at, mask, *more: memory.load(_addresses(at, mask, "reads"), mask, *more),
        "store": lambda at, value, mask: memory.store(_addresses(at, mask, "writes"), value, mask),
        "atomic_cas": lambda at, *more: memory.atomic_cas(_addresses(at, True, "writes"), *more),
        "atomic_rmw": lambda how, at, value, mask, order: memory.atomic_rmw(
            how, _addresses(at, mask, "writes"), value, mask, order
        ),
    }
    return types.SimpleNamespace(**{**vars(memory), **guards})


_MATH: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in [
            "abs",
            "cbrt",
            "ceil",
            "copysign",
            "cos",
            "cosh",
            "exp",
            "exp2",
            "expm1",
            "floor",
            "fmod",
            "hypot",
            "log",
            "log10",
            "log1p",
            "log2",
            "rint",
            "sin",
            "sinh",
            "sqrt",
            "tan",
            "tanh",
            "trunc",
        ]
    },
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")
    },
    **{name: np.vectorize(getattr(math, name), otypes="d") for name in ("erf", "erfc", "lgamma")},
    **dict.fromkeys(("div_rn", "fast_dividef"), np.divide),
    **dict.fromkeys(("pow", "fast_powf"), np.power),
    "fast_expf": np.exp,
    "fast_logf": np.log,
    "nearbyint": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def _in_numpy(name: str) -> Callable[..., Any]:
    def function(*operands: Any, **_: Any) -> Any:
        if name not in _MATH:
            raise InterpreterLimit(f"has no libdevice.{name}")
        tensors = [interpreter.interpreter_semantic.to_tensor(operand) for operand in operands]
        model = max(tensors, key=lambda tensor: tensor.handle.data.size)
        data = _MATH[name](*(tensor.handle.data for tensor in tensors)).astype(model.handle.data.dtype)
        return tl.tensor(interpreter.TensorHandle(data, model.dtype.scalar), model.type)

    return function


def _replace_libdevice(names: dict[str, Any], patches: contextlib.ExitStack) -> None:
    """A kernel's module may have imported the functions by name."""
    for name, value in list(names.items()):
        if isinstance(value, types.FunctionType) and value.__module__.endswith(".libdevice"):
            patches.callback(names.__setitem__, name, value)
            names[name] = _in_numpy(value.__name__)
        elif isinstance(value, types.ModuleType) and value.__name__.endswith(".libdevice"):
            _replace_libdevice(vars(value), patches)


def _patch_once(original: Callable[[Any], Any], patches: contextlib.ExitStack) -> Callable[[Any], Any]:
    """Triton patches its language for each launch and each call within one, which takes most of its time."""

    @functools.cache
    def patch(function: Any) -> Any:
        patches.callback(original(function).restore)
        # Triton 3.6 converts an array of one element, which NumPy 2.4 refuses.
        tl.tensor.__index__ = lambda self: int(self.handle.data.item())
        _replace_libdevice(function.__globals__, patches)
        return types.SimpleNamespace(restore=lambda: None)

    return patch


def _judged(error: BaseException) -> BaseException:
    """The error itself if the compiler or the GPU would object too."""
    while isinstance(error, InterpreterError) and error.__cause__ is not None:
        error = error.__cause__
    origin = traceback.extract_tb(error.__traceback__)[-1].filename
    is_a_check = "/triton/language/" in origin and not isinstance(error, AttributeError)
    if is_a_check or type(error) in (KernelOverrun, InterpreterLimit, AssertionError, NameError, MemoryError):
        return error
    limit = InterpreterLimit(f"fails in {_launches[-1].kernel} with {type(error).__name__}: {error}")
    return limit.with_traceback(error.__traceback__)


def _launch(original: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> None:
    arguments = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
    tensors = [value for value in arguments.values() if isinstance(value, torch.Tensor)]
    if any(tensor.is_meta or isinstance(tensor, FakeTensor) for tensor in tensors):
        return
    _launches.append(
        _Launch(kernel.fn.__name__, {id(value): name for name, value in reversed(arguments.items())})
    )
    try:
        with np.errstate(all="ignore"):
            original(kernel, *args, **kwargs)
    except InterpreterError as error:
        raise _judged(error) from None
    finally:
        engine.end_launch(_launches.pop().steps)


@contextlib.contextmanager
def adapted() -> Iterator[None]:
    if ".".join(triton.__version__.split(".")[:2]) not in VERSIONS:
        raise ValueError(
            f"opvet interprets with Triton {VERSIONS[0]} to {VERSIONS[-1]}, and this is {triton.__version__}"
        )
    run, builder = interpreter.InterpretedFunction.run, interpreter.interpreter_builder
    cast, rounded = builder.cast_impl, builder.create_fp_to_fp
    with contextlib.ExitStack() as patches:
        for owner, name, replacement in (
            (interpreter, "_interpreter", _guarded(interpreter._interpreter)),
            (interpreter, "_implicit_cvt", functools.partial(_converted, interpreter._implicit_cvt)),
            (interpreter, "_patch_lang", _patch_once(interpreter._patch_lang, patches)),
            # That takes half of the time, and asserts nothing outside debug mode.
            (builder, "options", replace(builder.options, sanitize_overflow=False)),
            (builder, "create_masked_store", functools.partial(_stored, builder.create_masked_store)),
            (builder, "cast_impl", lambda value, dtype: cast(value, _computable(dtype))),
            (builder, "create_fp_to_fp", lambda value, dtype, how: rounded(value, _computable(dtype), how)),
            (interpreter.GridExecutor, "_init_args_hst", lambda _, args, kwargs: (args, kwargs)),
            (interpreter.GridExecutor, "_restore_args_dev", lambda *_: None),
            (interpreter.InterpretedFunction, "run", lambda *args, **kwargs: _launch(run, *args, **kwargs)),
            # There is nothing to time, so the first configuration wins.
            (Autotuner, "_bench", lambda *_, **__: [0.0, 0.0, 0.0]),
            (Autotuner, "check_disk_cache", lambda _, key, configs, choose: choose()),
        ):
            patches.enter_context(mock.patch.object(owner, name, replacement))
        _replace_libdevice(vars(libdevice), patches)
        yield
