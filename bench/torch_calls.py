"""Reads a calls file into PyTorch's own objects, without opvet."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eager_calls import Call


def read_calls(path: Path) -> Iterator[tuple[Any, list[Any], dict[str, Any]]]:
    """Each call's operator, args and kwargs."""
    for line in path.read_text().splitlines():
        call = Call(json.loads(line))
        tensors = call.fresh()
        for slot, tensor in zip(call.slots, tensors, strict=True):
            tensor.requires_grad_(slot.spec.get("requires_grad", False))
        yield call.op, *call.arguments(tensors)
