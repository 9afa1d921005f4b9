from typing import Any

import torch

OP: Any
REFERENCE: Any
CONCERNS: str
DEVICE: str
# Each of these holds keys of `tensors()`.
GRAD: list[str]
WRITTEN: list[str]
CONCERNED: list[str]
BATCHED: list[str]
WRAPPED: list[str]
# For each incoming gradient or tangent in turn.
WRAPPED_LATER: list[bool]
FORMS: list[str]
SUMS: list[float]

def tensors() -> dict[str, torch.Tensor]: ...

# It takes the tensors in order, and gives what is returned and what is written.
def call(*tensors: torch.Tensor, op: Any = ..., autocast: bool = ..., device: str = ...) -> list[Any]: ...

# The functions that differ from one check, part or host to the next.
def observe(t: Any, **options: Any) -> list[Any]: ...
def wrapped_run(t: Any, later: Any) -> list[Any]: ...
def inferred() -> list[Any]: ...
def what_dies() -> object: ...
