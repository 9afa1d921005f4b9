"""Draws a seeded sample of a report's errors, and runs the script that `--reproducers` wrote for each.

python tools/confirm.py REPORT.json FOLDER [--sample 60] [--seed 0] [--twin _fixed]
"""

import argparse
import importlib
import json
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

# A script that raises has shown nothing, though it fails too.
RAISED = 70
# Code that reads a subclass's memory without a check dies.
MAY_DIE = ("runtime/crash", "composite/data")
TIMEOUT = 120


def execute(source: str, output: int) -> None:
    signal.alarm(TIMEOUT)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    sys.modules["opvet"] = None  # type: ignore[assignment]
    try:
        exec(compile(source, "script", "exec"), {"__name__": "__main__"})
    except Exception:
        traceback.print_exc()
        sys.exit(RAISED)


def run(source: str) -> tuple[int | None, str]:
    """Its exit status and what it printed. It is forked, to save the import of torch."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = multiprocessing.get_context("fork").Process(target=execute, args=(source, output.fileno()))
        process.start()
        process.join()
        output.seek(0)
        return process.exitcode, output.read()


def shows_the_fault(status: int | None, finding: dict[str, Any]) -> bool:
    has_died = status is not None and status < 0 and status != -signal.SIGALRM
    return status == 1 or (has_died and finding["rule"] in MAY_DIE)


def on_twin(source: str, suffix: str) -> str:
    return re.sub(
        r"^(OP = torch\.ops\.\w+\.\w+|OP = sys\.modules\S+)", rf"\1{suffix}", source, flags=re.MULTILINE
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("report", type=Path, help="written by --json")
    parser.add_argument("folder", type=Path, help="written by --reproducers")
    parser.add_argument("--sample", type=int, default=60, help="how many errors to draw (default: 60)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--twin", help="a script must also pass on the operator whose name has this suffix")
    parser.add_argument("--require", type=float, default=0.9, help="the share to confirm (default: 0.9)")
    parser.add_argument("--verbose", action="store_true", help="show what the confirming scripts print too")
    options = parser.parse_args()
    findings = json.loads(options.report.read_text(encoding="utf-8"))["findings"]
    errors = sorted((one for one in findings if one["severity"] == "error"), key=lambda one: one["id"])
    if not errors or options.sample < 1:
        parser.error(f"{options.report}: no error to confirm")

    sample = random.Random(options.seed).sample(errors, min(options.sample, len(errors)))
    importlib.import_module("torch._dynamo")
    confirmed = 0
    for finding in sorted(sample, key=lambda one: (one["rule"], one["op"])):
        source = (options.folder / f"{finding['id']}.py").read_text(encoding="utf-8")
        status, output = run(source)
        verdict = "confirmed" if shows_the_fault(status, finding) else "UNCONFIRMED"
        if verdict == "confirmed" and options.twin:
            status, of_twin = run(on_twin(source, options.twin))
            verdict, output = (verdict, output) if status == 0 else ("TWIN FAILS", of_twin)
        confirmed += verdict == "confirmed"
        print(f"{verdict} {finding['rule']} {finding['op']} [{finding['id']}]", flush=True)
        if options.verbose or verdict != "confirmed":
            print(*(f"    {line[:200]}" for line in output.splitlines()[-8:]), sep="\n", flush=True)
    print(f"{confirmed} of {len(sample)} confirmed, drawn from {len(errors)} errors with seed {options.seed}")
    return 0 if confirmed >= options.require * len(sample) else 1


if __name__ == "__main__":
    sys.exit(main())
