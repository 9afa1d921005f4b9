"""PyTorch's decompositions as references of ATen, to count the false alarms of `values/reference`.

`bound.py` imports this module into opvet, and writes the spec that names its functions.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch._refs.nn.functional
import torch._refs.special
from torch._decomp import decomposition_table

REFERENCES: dict[str, str] = {}


def _adopt(op: torch._ops.OpOverload, decomposition: Callable[..., Any]) -> None:
    def reference(*args: Any, **kwargs: Any) -> Any:
        return decomposition(*args, **kwargs)

    name = str(op).replace(".", "_")
    globals()[name] = reference
    REFERENCES[str(op).replace(".", "::", 1)] = f"decompositions:{name}"


for _op, _decomposition in decomposition_table.items():
    if (
        isinstance(_op, torch._ops.OpOverload)
        and _op.namespace == "aten"
        and not _op._schema.is_mutable
        and torch._C._dispatch_has_kernel(_op.name())
    ):
        _adopt(_op, _decomposition)
