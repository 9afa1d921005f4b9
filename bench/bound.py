"""Measures the bound of the checks of values both ways: what it catches, and what it blames wrongly."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import opvet
import torch
from decompositions import REFERENCES

HERE = Path(__file__).resolve().parent
SEEDS = range(10)
Function = Callable[..., torch.Tensor]

WORK: dict[str, tuple[Function, list[tuple[int, ...]]]] = {
    "silu, 4 x 256": (torch.nn.functional.silu, [(4, 256)]),
    "row sum, 4 x 4096": (lambda x: x.sum(1), [(4, 4096)]),
    "softmax, 4 x 1024": (lambda x: x.softmax(1), [(4, 1024)]),
    "layer norm, 4 x 1024": (lambda x: torch.layer_norm(x, x.shape[1:]), [(4, 1024)]),
    "matmul, 32 x 128 x 32": (torch.matmul, [(32, 128), (128, 32)]),
}


def is_caught(
    function: Function, shapes: list[tuple[int, ...]], dtype: torch.dtype, rule: str, error: float
) -> bool:
    """Whether every seed shows results that are too large by that share in `dtype`."""

    def kernel(*tensors: torch.Tensor) -> torch.Tensor:
        wide = function(*(tensor.double() for tensor in tensors))
        return (wide * (1 + error if tensors[0].dtype == dtype else 1)).to(tensors[0].dtype)

    def fails(seed: int) -> bool:
        torch.manual_seed(seed)
        tensors = [torch.randn(shape).to(dtype) for shape in shapes]
        report = opvet.check(
            kernel, tensors, select=rule, variants=False, reference=function, raise_exception=False
        )
        return any(finding.severity == "error" for finding in report.findings)

    return all(map(fails, SEEDS))


def planted() -> None:
    errors = [digit * 10.0**power for power in range(-7, 1) for digit in (1, 2, 3, 5)]
    for rule in ("values/reference", "values/precision"):
        for name, (function, shapes) in WORK.items():
            smallest = {
                str(dtype): next(
                    (f"{e:.0e}" for e in errors if is_caught(function, shapes, dtype, rule, e)), "none"
                )
                for dtype in (torch.float32, torch.float16, torch.bfloat16)
            }
            print(f"{rule:<18} {name:<24} {smallest}", flush=True)


def decompositions() -> None:
    """Prints each finding, to be read: some are faults of a kernel or of a decomposition."""
    with tempfile.TemporaryDirectory() as folder:
        spec, report = Path(folder, "spec.toml"), Path(folder, "report.json")
        spec.write_text(
            "".join(f'[[operator]]\nname = "{op}"\nreference = "{to}"\n' for op, to in REFERENCES.items())
        )
        options = ["--import", HERE / "decompositions.py", "--spec", spec, "--select", "values/reference"]
        command = [
            sys.executable,
            "-m",
            "opvet",
            "check",
            *REFERENCES,
            *options,
            "--ignore",
            "runtime",
            "--json",
            report,
        ]
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=False)
        run = json.loads(report.read_text())
    for finding in run["findings"]:
        print(finding["severity"], finding["message"], "|", finding["call_text"])
    outcomes = [
        entry["checks"].get("reference", {"status": "unchecked", "runs": 0}) for entry in run["operators"]
    ]
    statuses = [outcome["status"] for outcome in outcomes]
    print({status: statuses.count(status) for status in set(statuses)})
    print(sum(outcome["runs"] for outcome in outcomes), "comparisons")


if __name__ == "__main__":
    parts = {"planted": planted, "decompositions": decompositions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
