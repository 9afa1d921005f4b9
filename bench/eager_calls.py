"""Runs a line of a calls file through torch.ops."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils import _pytree as pytree

Json = dict[str, Any]
Tensors = list[torch.Tensor]

_NON_FINITE = ("nan", "inf", "-inf")


def _number(value: Any) -> Any:
    if isinstance(value, list):
        return complex(float(value[0]), float(value[1]))
    return float(value) if value in _NON_FINITE else value


def _made_up(spec: Json) -> list[Any]:
    """Values for a tensor that gives none, from the ranges that opvet draws from."""
    dtype, count, draw = getattr(torch, spec["dtype"]), math.prod(spec["shape"]), random.Random(0)
    if dtype.is_floating_point or dtype.is_complex:
        return [draw.choice((-1, 1)) * draw.uniform(0.1, 2) for _ in range(count)]
    return [draw.randint(0, 1) for _ in range(count)]


def _logical(spec: Json) -> torch.Tensor:
    dtype = getattr(torch, spec["dtype"])
    data = [_number(element) for element in spec["data"]] if "data" in spec else _made_up(spec)
    if spec["dtype"].startswith("q"):
        raw = torch.tensor(data, dtype=torch.float32).reshape(spec["shape"])
        return torch.quantize_per_tensor(raw, 1.0, 0, dtype)
    wide = torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype
    return torch.tensor(data, dtype=wide).to(dtype).reshape(spec["shape"])


def _extent(spec: Json) -> int:
    shape = spec["shape"]
    span = math.prod(shape)
    if "strides" in spec and span > 0:
        span = 1 + sum((size - 1) * stride for size, stride in zip(shape, spec["strides"], strict=True))
    return int(spec.get("offset", 0) + span)


def _laid_out(spec: Json, memory: torch.UntypedStorage) -> torch.Tensor:
    values = _logical(spec)
    layout = spec.get("layout", "strided")
    if layout in ("mkldnn", "_mkldnn"):
        return values.to_mkldnn()
    if layout != "strided":
        blocks = (1, 1) if layout in ("sparse_bsr", "sparse_bsc") else None
        return values.to_sparse(layout=getattr(torch, layout), blocksize=blocks)
    if values.is_quantized:
        return values
    strides, offset = spec.get("strides", values.stride()), spec.get("offset", 0)
    flat = torch.empty(0, dtype=values.dtype).set_(memory, 0, [_extent(spec)], [1])
    stored = values.conj_physical() if spec.get("conj") else values
    stored = -stored if spec.get("neg") else stored
    if 0 in strides or "storage" in spec or _extent(spec) - offset < stored.numel():
        places = torch.arange(len(flat)).as_strided(spec["shape"], strides, offset)
        for place, value in zip(places.flatten().tolist(), stored.flatten(), strict=True):
            flat[place] = value
    else:
        flat.as_strided(spec["shape"], strides, offset).copy_(stored)
    tensor = torch.empty(0, dtype=values.dtype).set_(memory, offset, spec["shape"], strides)
    torch._C._set_conj(tensor, bool(spec.get("conj")))
    torch._C._set_neg(tensor, bool(spec.get("neg")))
    return tensor


def is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def tensors_in(value: Any) -> Tensors:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def random_like(tensor: torch.Tensor, seed: int = 0) -> torch.Tensor:
    if tensor.is_nested or tensor.is_mkldnn:
        return tensor.detach().clone()
    wide = torch.complex128 if tensor.is_complex() else torch.float64
    return torch.randn(tensor.shape, dtype=wide, generator=torch.Generator().manual_seed(seed)).to(
        tensor.dtype
    )


def outcome(action: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, str | None]:
    """What the action returns, or else the first line of what it raises."""
    try:
        return action(*args, **kwargs), None
    except Exception as error:
        return None, (str(error).splitlines() or [type(error).__name__])[0]


def failure(action: Callable[..., Any], *args: Any, **kwargs: Any) -> str | None:
    return outcome(action, *args, **kwargs)[1]


def is_accident(error: str | None) -> bool:
    """Whether a derivative raised other than to say that there is none."""
    if error is None:
        return False
    refusals = ("not implemented", "not support", "n't support", "not differentiable")
    return "Trying to set a forward gradient" in error or not any(words in error for words in refusals)


@dataclass(frozen=True)
class Slot:
    """One tensor of a call."""

    argument: str
    written: bool
    is_out: bool
    spec: Json


class Call:
    def __init__(self, line: Json) -> None:
        namespace, _, name = line["op"].partition("::")
        name, _, overload = name.partition(".")
        self.op = getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")
        self.context: Json = line.get("context", {})
        parameters = {parameter.name: parameter for parameter in self.op._schema.arguments}
        self._positional = list(parameters)[: len(line.get("args", []))]
        self._given: Json = dict(zip(self._positional, line.get("args", []), strict=True)) | line.get(
            "kwargs", {}
        )
        self.slots = [
            Slot(name, parameters[name].is_write, parameters[name].is_out, element["tensor"])
            for name, value in self._given.items()
            for element in (value if isinstance(value, list) else [value])
            if isinstance(element, dict) and "tensor" in element
        ]

    def fresh(self) -> Tensors:
        """New tensors with the call's values and layouts."""
        keys = [slot.spec.get("storage") or index for index, slot in enumerate(self.slots)]
        sizes: dict[object, int] = {}
        for key, slot in zip(keys, self.slots, strict=True):
            size = _extent(slot.spec) * getattr(torch, slot.spec["dtype"]).itemsize
            sizes[key] = max(sizes.get(key, 0), size)
        memory = {key: torch.zeros(size, dtype=torch.uint8).untyped_storage() for key, size in sizes.items()}
        return [_laid_out(slot.spec, memory[key]) for key, slot in zip(keys, self.slots, strict=True)]

    def differentiated(self) -> list[int]:
        """The slots that the call marks, or else the floating inputs that the operator lets require grad."""
        marked = [index for index, slot in enumerate(self.slots) if slot.spec.get("requires_grad")]
        floating = [index for index, tensor in enumerate(self.fresh()) if is_inexact(tensor)]
        return marked or [i for i in floating if not failure(self.record, self.fresh(), [i])]

    @contextlib.contextmanager
    def _state(self, autocast: bool) -> Iterator[None]:
        torch.manual_seed(0)
        low = self.context.get("autocast") if autocast else None
        torch.set_default_dtype(getattr(torch, self.context.get("default_dtype", "float32")))
        try:
            with torch.autocast("cpu", dtype=getattr(torch, low or "bfloat16"), enabled=low is not None):
                yield
        finally:
            torch.set_default_dtype(torch.float32)

    def arguments(self, tensors: Tensors, device: str | None = None) -> tuple[list[Any], Json]:
        """The args and kwargs, with these tensors in the slots."""
        supply = iter(tensors)

        def decode(value: Any) -> Any:
            if isinstance(value, list):
                return [decode(element) for element in value]
            if not isinstance(value, dict):
                return _number(value)
            ((kind, content),) = value.items()
            if kind == "tensor":
                return next(supply)
            if kind == "complex":
                return _number(content)
            if kind == "device":
                return torch.device(device or content)
            return getattr(torch, content, None) or getattr(torch, content + "_format", None) or torch._mkldnn  # type: ignore[attr-defined]

        values = {name: decode(value) for name, value in self._given.items()}
        if device and any(parameter.name == "device" for parameter in self.op._schema.arguments):
            values["device"] = torch.device(device)
        return [values.pop(name) for name in self._positional], values

    def results(self, tensors: Tensors, *, autocast: bool = True, device: str | None = None) -> list[Any]:
        """What the operator returns, flattened, then the written arguments that it doesn't return."""
        passed = [
            tensor.clone() if slot.written and tensor.requires_grad and tensor.is_leaf else tensor
            for slot, tensor in zip(self.slots, tensors, strict=True)
        ]
        positional, values = self.arguments(passed, device)
        with self._state(autocast):
            returned = self.op(*positional, **values)
        flat = [] if not self.op._schema.returns else pytree.tree_leaves(returned)
        written = [tensor for slot, tensor in zip(self.slots, passed, strict=True) if slot.written]
        return flat + [tensor for tensor in written if not any(tensor is result for result in flat)]

    def record(self, tensors: Tensors, slots: list[int]) -> Tensors:
        """The outputs that require grad once these slots do."""
        for slot in slots:
            tensors[slot].requires_grad_()
        return [output for output in tensors_in(self.results(tensors)) if output.requires_grad]

    def duals(
        self,
        tensors: Tensors,
        slots: list[int],
        tangent: Callable[[torch.Tensor], torch.Tensor] = random_like,
    ) -> list[tuple[torch.Tensor, torch.Tensor | None]]:
        """Each output and its tangent."""
        with forward_ad.dual_level():
            duals = [forward_ad.make_dual(t, tangent(t)) if i in slots else t for i, t in enumerate(tensors)]
            unpacked = [forward_ad.unpack_dual(output) for output in tensors_in(self.results(duals))]
            return [(primal, tangent) for primal, tangent in unpacked]
