"""Runs PyTorch's four composite_compliance checks on a calls file. Its time as a whole process is P."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal import composite_compliance
from torch_calls import read_calls

outcomes: Counter[str] = Counter()


def assert_equal(actual: Any, expected: Any, **_: Any) -> None:
    outcomes["comparisons"] += 1
    torch.testing.assert_close(actual, expected, equal_nan=True)


def main(path: Path) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    checks: list[Callable[..., None]] = [
        composite_compliance.check_with_mode,
        composite_compliance.check_all_permutations,
        composite_compliance.check_backward_formula,
        composite_compliance.check_forward_ad_formula,
    ]
    for op, args, kwargs in read_calls(path):
        differentiable = any(
            leaf.requires_grad for leaf in composite_compliance.gather_leaf_tensors(args, kwargs)
        )
        for check in checks if differentiable else checks[:2]:
            try:
                check(op, args, kwargs, assert_equal_fn=assert_equal)
                outcomes["passed"] += 1
            except Exception:
                outcomes["raised"] += 1
    print(dict(outcomes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
