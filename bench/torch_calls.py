"""Reads the plain subset of a calls file into PyTorch's own objects, without opvet."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch


def make_tensor(fields: dict[str, Any]) -> torch.Tensor:
    dtype = getattr(torch, fields["dtype"])
    data = [
        complex(*map(float, item)) if isinstance(item, list) else make_value(item) for item in fields["data"]
    ]
    tensor = torch.tensor(data, dtype=dtype).reshape(fields["shape"])
    if "strides" in fields:
        layout = (fields["shape"], fields["strides"], fields.get("offset", 0))
        extent = (
            layout[2] + sum(max(size - 1, 0) * stride for size, stride in zip(*layout[:2], strict=True)) + 1
        )
        memory = torch.zeros(extent, dtype=dtype)
        memory[torch.arange(extent).as_strided(*layout)] = tensor
        tensor = memory.as_strided(*layout)
    return tensor.detach().requires_grad_(fields.get("requires_grad", False))


def make_value(value: Any) -> Any:
    if isinstance(value, list):
        return [make_value(item) for item in value]
    if value in ("nan", "inf", "-inf"):
        return float(value)
    if not isinstance(value, dict):
        return value
    ((kind, inner),) = value.items()
    if kind == "tensor":
        return make_tensor(inner)
    if kind == "complex":
        return complex(*map(float, inner))
    return torch.device(inner) if kind == "device" else getattr(torch, inner)


def read_calls(path: Path) -> Iterator[tuple[Any, list[Any], dict[str, Any]]]:
    """Each call's operator, args and kwargs."""
    for line in path.read_text().splitlines():
        call = json.loads(line)
        namespace, name = call["op"].split("::")
        base, _, overload = name.partition(".")
        op = getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")
        yield op, make_value(call["args"]), {key: make_value(item) for key, item in call["kwargs"].items()}
