"""Shows whether opvet fails each operator that opcheck, gradcheck or gradgradcheck fails, on the same calls.

./dev exec python bench/parity.py --import MODULE --load LIBRARY --calls FILE

Without --calls, the calls are those that opvet would keep in a baseline. PyTorch's tools run in a process
for each call, so they may crash. The exit status is 1 if they fail an operator on which opvet says nothing.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
import torch._dynamo
from eager_calls import Call, Json, failure, is_accident, is_inexact, outcome, tensors_in

TIMEOUT = 60
# A full Jacobian of more elements takes too long, and gradcheck's fast mode takes over.
MOST_ELEMENTS = 256
NO_FORMULA = (
    "no autograd formula",
    "You must implement",
    "once_differentiable",
    "Batching rule not implemented",
)
SEVERITIES = ("error", "warning", "note")


def opcheck(call: Call) -> str | None:
    tensors = [
        t.requires_grad_(s.spec.get("requires_grad", False))
        for s, t in zip(call.slots, call.fresh(), strict=True)
    ]
    args, kwargs = call.arguments(tensors)
    results = torch.library.opcheck(call.op, tuple(args), kwargs, raise_exception=False)
    return next((f"{test}: {error}" for test, error in results.items() if error != "SUCCESS"), None)


def in_double(checker: Callable[..., bool], **options: bool) -> Callable[[Call], str | None]:
    """In float64, as their documentation asks. A derivative that says that it is missing is no failure."""

    def run(call: Call) -> str | None:
        tensors = [
            t.to(torch.promote_types(t.dtype, torch.float64)) if is_inexact(t) else t for t in call.fresh()
        ]

        def function(*inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
            copies = [t.clone() if slot.written else t for slot, t in zip(call.slots, inputs, strict=True)]
            return tuple(tensors_in(call.results(copies)))

        slots = call.differentiated()
        for slot in slots:
            tensors[slot].requires_grad_()
        outputs, _ = outcome(function, *tensors)
        if not any(output.requires_grad for output in outputs or ()):
            return None
        fast = sum(tensor.numel() for tensor in tensors) > MOST_ELEMENTS
        error = failure(checker, function, tensors, fast_mode=fast, **options)
        is_missing = error is not None and any(words in error for words in NO_FORMULA) and ".out" not in error
        return error if is_accident(error) and not is_missing else None

    return run


def has_tangents(call: Call) -> bool:
    with contextlib.suppress(Exception):
        return any(tangent is not None for _, tangent in call.duals(call.fresh(), call.differentiated()))
    return False


def gradcheck(call: Call) -> str | None:
    """Forward AD is asked for where the operator has a forward formula."""
    forward = has_tangents(call)
    options = {"check_batched_grad": True, "check_forward_ad": forward, "check_batched_forward_grad": forward}
    return in_double(torch.autograd.gradcheck, **options)(call)


TOOLS = {"opcheck": opcheck, "gradcheck": gradcheck, "gradgradcheck": in_double(torch.autograd.gradgradcheck)}


def _answer(tool: str, line: Json, sender: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    call = Call(line)
    is_rejected = failure(call.results, call.fresh(), autocast=False)
    sender.send(None if is_rejected else TOOLS[tool](call))


def complaint(tool: str, line: Json) -> str | None:
    context = multiprocessing.get_context("fork")
    answers, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(tool, line, sender))
    process.start()
    sender.close()
    try:
        return answers.recv() if answers.poll(TIMEOUT) else "it hangs"
    except EOFError:
        return "its process dies"
    finally:
        process.kill()
        process.join()


def lines_of(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def run_opvet(*arguments: Any) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "opvet", "check", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)


def gravest_findings(options: argparse.Namespace, scratch: Path) -> tuple[list[Json], dict[str, Json]]:
    """The calls, and opvet's gravest finding on each operator."""
    shared = [
        word
        for flag in ("import", "load", "spec")
        for value in vars(options)[flag]
        for word in (f"--{flag}", value)
    ]
    if options.calls:
        lines = [line for path in options.calls for line in lines_of(path)]
    else:
        run_opvet(*shared, "--baseline", scratch / "baseline.jsonl", "--update-baseline")
        entries = lines_of(scratch / "baseline.jsonl")
        lines = [kept["call"] for entry in entries for kept in entry.get("kept", [])]
    (scratch / "calls.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    run_opvet(*shared, "--calls", scratch / "calls.jsonl", "--json", scratch / "report.json")
    findings = json.loads((scratch / "report.json").read_text(encoding="utf-8"))["findings"]
    return lines, {f["op"]: f for f in sorted(findings, key=lambda f: -SEVERITIES.index(f["severity"]))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag in ("--import", "--load", "--spec"):
        parser.add_argument(flag, action="append", default=[], help="as for opvet")
    parser.add_argument("--calls", action="append", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lines, gravest = gravest_findings(options, Path(scratch))

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # A Library unregisters its operators once it is dropped.
    _modules = [
        runpy.run_path(name) if name.endswith(".py") else __import__(name) for name in vars(options)["import"]
    ]
    for library in options.load:
        torch.ops.load_library(library)
    torch.library.opcheck(
        torch.ops.aten.sin.default, (torch.ones(2),)
    )  # Its imports are then done before each fork.
    failed: dict[str, dict[str, str]] = defaultdict(dict)
    for line in lines:
        for tool in TOOLS:
            if line["op"] not in failed[tool] and (text := complaint(tool, line)):
                failed[tool][line["op"]] = text

    def verdict(op: str) -> str:
        return str(gravest[op]["severity"]) if op in gravest else "nothing"

    operators = {line["op"] for line in lines}
    print("| tool | fails | opvet has an error | a warning | a note | nothing |\n|---|---|---|---|---|---|")
    for tool in TOOLS:
        counts = Counter(map(verdict, failed[tool]))
        print(
            f"| `{tool}` | {len(failed[tool])} | "
            + " | ".join(str(counts[s]) for s in (*SEVERITIES, "nothing"))
            + " |"
        )
    theirs = {op for tool in TOOLS for op in failed[tool]}
    ours = {op for op in operators if verdict(op) == "error"}
    print(f"\nOf {len(operators)} operators they fail {len(theirs)}.")
    print(f"opvet fails {len(ours)}, and {len(ours - theirs)} of them alone.\n")
    for tool in TOOLS:
        for op, text in sorted(failed[tool].items()):
            if op not in ours:
                print(f"{op}: {tool}: {' '.join(text.split())[:160]}")
                print(f"    opvet: {verdict(op)} {gravest.get(op, {}).get('rule', '')}")
    return 1 if any(verdict(op) == "nothing" for op in theirs) else 0


if __name__ == "__main__":
    sys.exit(main())
