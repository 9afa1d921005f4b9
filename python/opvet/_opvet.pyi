from collections.abc import Callable
from typing import Any, TypeAlias

import torch

VERSION: str

_Compare: TypeAlias = Callable[[torch.Tensor, torch.Tensor], str | None] | None
_Report: TypeAlias = tuple[
    bool, list[tuple[str, str, str, str, int, str, str, bool]], dict[str, tuple[str, int, str]], str, bool
]

class CheckOptions:
    def __init__(
        self,
        select: list[str],
        ignore: list[str],
        specs: list[bytes],
        seed: int,
        variants: bool,
        device: str,
        rtol: float | None,
        atol: float | None,
        mutates_args: list[str],
        /,
    ) -> None: ...

class Recorder:
    def observe(self, name: str, values: list[Any], /) -> None: ...
    def skip(self) -> None: ...
    def stop(self) -> tuple[int, dict[str, int]]: ...

def run_command_line(arguments: list[bytes], /) -> int: ...
def check_operator(
    name: str,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    options: CheckOptions,
    only_check: str,
    compare: _Compare,
    reference: Callable[..., Any] | None,
    /,
) -> _Report: ...
def check_function(
    name: str,
    function: Callable[[list[torch.Tensor]], list[Any]],
    tensors: dict[str, torch.Tensor],
    roles: tuple[set[str], set[str]],
    options: CheckOptions,
    only_check: str,
    compare: _Compare,
    reference: Callable[..., Any] | None,
    /,
) -> _Report: ...
def start_recording(
    path: bytes, patterns: list[str], by_value: bool, max_calls: int, max_elements: int, max_bytes: int, /
) -> Recorder: ...
def memory_of(tensor: torch.Tensor, /) -> tuple[int, int] | None: ...
def end_launch(steps: int, /) -> None: ...
