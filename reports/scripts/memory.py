"""The schema and layout rules."""

import ctypes
from functools import partial
from typing import Any, ClassVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .common import copies, differ, differs_or_raises, gradients, is_inexact, is_rejected, noise, results
from .given import CONCERNED, GRAD, OP, WRITTEN, observe, tensors


def declared_as_written() -> list[str]:
    if not hasattr(OP, "_schema"):
        return WRITTEN
    print("schema:", OP._schema)
    return [
        name
        for name in tensors()
        if name.split("[")[0] in {a.name for a in OP._schema.arguments if a.is_write}
    ]


def changes(names: Any) -> bool:
    t = tensors()
    before = [t[name].clone() for name in names]
    results({name: x.requires_grad_(name in GRAD) for name, x in t.items()})
    return differ(
        f"{names} after the call", [t[name].detach() for name in names], "before it", before, exactly=True
    )


def schema_mutation() -> bool:
    written = declared_as_written()
    if set(CONCERNED) <= set(written) and set(CONCERNED) <= set(WRITTEN):
        t = tensors()
        return differ("returned", results(t)[:1], f"left in {CONCERNED}", [t[name] for name in CONCERNED])
    return changes([name for name in CONCERNED if name not in written])


def schema_unused_write() -> bool:
    names = [name for name in declared_as_written() if name in CONCERNED]
    return bool(names) and not changes(names)


def schema_alias() -> bool:
    t = {name: x.requires_grad_(name in GRAD) for name, x in tensors().items()}
    print("schema:", OP._schema)
    returns = OP._schema.returns
    for i, y in enumerate(results(t)[: len(returns) if len(returns) != 1 else None]):
        declared = returns[min(i, len(returns) - 1)].alias_info
        shared = [name for name, x in t.items() if torch._C._is_alias_of(x, y)]  # type: ignore[attr-defined]
        print(f"output {i} is in the memory of {shared}")
        if (shared and not declared) or (declared and declared.is_write and not shared):
            return True
        t[f"output {i}"] = y
    return False


def schema_version() -> bool:
    t = tensors()
    before = [t[name]._version for name in CONCERNED]
    results(t)
    after = [t[name]._version for name in CONCERNED]
    print(f"_version of {CONCERNED} before the write: {before}, and after it: {after}")
    return any(a == b for a, b in zip(before, after, strict=True))


def schema_overlap() -> bool:
    return not is_rejected() and differ(
        "sharing memory", results(tensors()), "on copies", results(copies(tensors()))
    )


def layout_strided() -> bool:
    print("strides:", {name: x.stride() for name, x in tensors().items() if x.layout == torch.strided})
    return not is_rejected() and differ(
        "as laid out", results(tensors()), "contiguous", results(copies(tensors()))
    )


def layout_in_backward() -> bool:
    print("strides:", {name: x.stride() for name, x in tensors().items() if x.layout == torch.strided})
    if is_rejected():
        return False
    return differs_or_raises(
        "gradients", lambda: gradients(tensors()), "contiguous", gradients(copies(tensors()))
    )


def layout_of_gradient() -> bool:
    def in_order(y: Any, order: Any) -> Any:
        return torch.empty_permuted(y.shape, order(list(range(y.dim()))), dtype=y.dtype).copy_(y)

    layouts = {
        "expanded, as from sum()": lambda y: y.flatten()[0].expand(y.shape),
        "expanded": lambda y: y[:1].expand(y.shape) if y.dim() else y,
        "transposed": lambda y: in_order(y, lambda dims: dims[:-2] + dims[-2:][::-1]),
        "permuted": lambda y: in_order(y, lambda dims: dims[::-1]),
        "channels-last": lambda y: in_order(y, lambda dims: dims[:1] + dims[2:] + dims[1:2]),
        "sliced": lambda y: torch.stack([y, y + 1], -1)[..., 0],
        "narrowed": lambda y: torch.cat([y, y + 1], -1)[..., : y.size(-1)] if y.dim() else y,
        "at an offset": lambda y: torch.cat([y.new_ones(3), y.flatten()])[3:].view(y.shape),
        "conjugated": lambda y: y.conj_physical().conj(),
        "negated": lambda y: torch._neg_view(-y),
    }

    def run(layout: Any, copied: bool) -> list[Any]:
        return gradients(
            tensors(), lambda y: y.new_empty(y.shape).copy_(layout(noise(y))) if copied else layout(noise(y))
        )

    return any(
        differs_or_raises(
            f"incoming gradient {name}", partial(run, layout, False), "contiguous", run(layout, True)
        )
        for name, layout in layouts.items()
    )


def layout_uninitialized() -> bool:
    def with_new_memory(byte: int) -> list[Any]:
        ctypes.CDLL(None).mallopt(-6, 255 - byte)  # glibc's M_PERTURB fills what malloc hands out.
        t = tensors()
        for argument in getattr(getattr(OP, "_schema", None), "arguments", []):
            if argument.is_out and argument.name in t:
                t[argument.name].fill_(byte != 0)
        return observe(t)

    return differ("when new memory holds junk", with_new_memory(0x7E), "zeros", with_new_memory(0))


def layout_bounds() -> bool:
    def beside(filler: int) -> list[Any]:
        memory = {n: x.new_full((x.numel() + 8192,), filler * is_inexact(x)) for n, x in tensors().items()}
        t = {name: memory[name][4096:-4096].view(x.shape).copy_(x).detach() for name, x in tensors().items()}
        found = observe(t)
        return [*found, *(m[-4096:] - filler for m in memory.values() if is_inexact(m))]

    return not is_rejected() and differ("with 100 beside the arguments", beside(100), "with 0", beside(0))


class Fenced(TorchDispatchMode):
    """Puts each new tensor at the start of a larger one, where a store past its end shows."""

    beyond: ClassVar[list[torch.Tensor]] = []

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        y = func(*args, **(kwargs or {}))
        if not any(word in str(func) for word in ("empty", "zeros")) or not y.is_contiguous():
            return y
        memory = y.new_full((y.numel() + 4096,), 77)
        self.beyond.append(memory[y.numel() :])
        return memory[: y.numel()].view(y.shape).copy_(y)


def kernel_overruns() -> bool:
    with Fenced():  # type: ignore[no-untyped-call]
        is_read = layout_bounds()
    stored = [int((memory != memory.new_tensor(77)).sum()) for memory in Fenced.beyond]
    print("elements stored past the end of a new tensor:", max(stored, default=0))
    return is_read or any(stored)
