"""Stands in for a GPU while Triton interprets: code that is written for CUDA gets CPU tensors."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from operator import attrgetter
from typing import Any
from unittest import mock

import torch

# What to undo. It holds one while the interpreter is on.
_patches: list[contextlib.ExitStack] = []


def is_on() -> bool:
    return bool(_patches)


def _uses_triton(module: dict[str, Any]) -> bool:
    if module.get("__name__", "").partition(".")[0] in ("torch", "triton", "opvet"):
        return False
    return any(
        value is sys.modules["triton"] or type(value).__module__.startswith("triton.runtime")
        for value in list(module.values())
    )


def _is_cuda(tensor: torch.Tensor) -> bool:
    """True for the code that launches kernels, which often insists on it."""
    return tensor.device.type == "cuda" or _uses_triton(sys._getframe(1).f_globals)


def lend_kernels() -> None:
    """Gives CPU the kernels that Python has registered for CUDA alone."""
    if not is_on():
        return
    for key in sorted(torch.library._impls):
        namespace, name, dispatch_key = key.split("/")
        full = f"{namespace}::{name.removesuffix('.default')}"
        if (
            dispatch_key not in ("CUDA", "AutogradCUDA")
            or namespace in ("aten", "prims")
            or not torch._C._dispatch_has_kernel(full)
        ):
            continue
        cpu_key = dispatch_key.replace("CUDA", "CPU")
        if any(
            torch._C._dispatch_has_kernel_for_dispatch_key(full, own)
            for own in (cpu_key, "CompositeExplicitAutograd", "CompositeImplicitAutograd")
        ):
            continue
        op = attrgetter(f"{namespace}.{name}" if "." in name else f"{namespace}.{name}.default")(torch.ops)
        library = _patches[0].enter_context(torch.library._scoped_library(namespace, "IMPL"))
        library.impl(op, torch.library.get_kernel(op, dispatch_key).call_boxed, cpu_key, with_keyset=True)


@contextlib.contextmanager
def interpreting() -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        patches.enter_context(importlib.import_module("opvet._triton").adapted())
        patches.enter_context(mock.patch.object(torch.Tensor, "is_cuda", property(_is_cuda)))
        if not torch.cuda.is_available():
            patches.enter_context(mock.patch.object(torch.cuda.device, "__init__", lambda self, device: None))
            for method in ("__enter__", "__exit__"):
                patches.enter_context(mock.patch.object(torch.cuda.device, method, lambda *_: None))
        _patches.append(patches)
        patches.callback(_patches.clear)
        lend_kernels()
        yield


def if_triton_interprets() -> contextlib.AbstractContextManager[None]:
    """For a check in a program that has turned Triton's interpreter on itself."""
    is_wanted = "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") == "1" and not is_on()
    return interpreting() if is_wanted else contextlib.nullcontext()
