"""Checks that includes point one way. docs/architecture.md describes the layers."""

import re
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'#include "(.+)"')

# A folder may include itself and the rows below its own.
ROWS = [
    ["python"],
    ["cli", "assertions"],
    ["runner"],
    ["fuzz"],
    ["checker"],
    ["checker/checks"],
    ["checker/derivatives"],
    ["checker/judge"],
    ["checker/compare"],
    ["checker/variants"],
    ["checker/run"],
    ["op_registry/generator"],
    ["op_registry/spec", "op_registry/tensors"],
    ["op_registry"],
    ["subclass_wrapper", "reports"],
    ["model"],
]
DEPTH = {folder: depth for depth, row in enumerate(ROWS) for folder in row}


def layer_of(path: Path) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in DEPTH), None)


def upward_includes(file: Path, text: str) -> Iterator[str]:
    """A message for each. `file` is relative to the root."""
    own = layer_of(file)
    for number, line in enumerate(text.splitlines(), 1):
        found = INCLUDE.match(line)
        other = layer_of(Path(found[1])) if found else None
        if own and other and other != own and DEPTH[other] <= DEPTH[own]:
            yield f"{file}:{number}: {own}/ must not include {other}/"
