"""Times `opvet.check`, with its default rules, beside `torch.library.opcheck`, both warm."""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import opvet
import torch
from torch_calls import read_calls

MOST_CALLS = 60


def seconds(checker: Callable[..., Any], op: Any, args: list[Any], kwargs: dict[str, Any]) -> float:
    """The processor time, on all threads, of a second run."""
    checker(op, tuple(args), kwargs, raise_exception=False)
    start = time.process_time()
    checker(op, tuple(args), kwargs, raise_exception=False)
    return time.process_time() - start


def compare(calls_file: Path) -> dict[str, float]:
    """Takes evenly spaced calls, because opcheck would need many minutes for all."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    calls = list(read_calls(calls_file))
    calls = calls[:: -(-len(calls) // MOST_CALLS)]
    times = [(seconds(opvet.check, *call), seconds(torch.library.opcheck, *call)) for call in calls]
    ours, theirs = (sum(column) for column in zip(*times, strict=True))
    return {
        "calls": len(calls),
        "opvet.check, ms a call": 1000 * ours / len(calls),
        "opcheck, ms a call": 1000 * theirs / len(calls),
        "times faster, in all": theirs / ours,
        "times faster, on the median call": statistics.median(slow / fast for fast, slow in times),
    }


if __name__ == "__main__":
    for name, value in compare(Path(sys.argv[1])).items():
        print(f"{name}: {value:.3g}")
