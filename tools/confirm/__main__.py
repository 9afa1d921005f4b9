"""Draws a seeded sample of a report's errors, and tries to reproduce each with PyTorch alone.

python -m tools.confirm REPORT.json [--sample 60] [--seed 0] [--select RULE_OR_GROUP]
"""

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import torch

from . import composite, derivatives, dtypes, effects, memory, transforms, values
from .calls import Call, Json, failure

# A method returns its evidence, or None if it sees no fault.
Method = Callable[[Call, Json], str | None]


def survive(call: Call, finding: Json) -> None:
    """Does all that may have killed the process."""
    failure(lambda: call.results(call.fresh()))
    failure(lambda: call.gradients(call.fresh(), call.differentiated()))
    failure(lambda: call.duals(call.fresh(), call.differentiated()))
    failure(lambda: dtypes.on_meta(call))
    if finding["check"] == "functionalize":
        failure(transforms.functionalize, call, finding)
    if finding["check"] in ("symbolic", "compile"):
        failure(transforms.compiled, call, finding)
    if finding["check"] in ("mode", "forward", "backward", "forward-ad", "double-backward"):
        failure(lambda: list(composite.wrapped_runs(call, finding["check"])))


def rejects(call: Call, _: Json) -> str | None:
    error = failure(call.results, call.fresh())
    return error and f"the operator raises: {error}"


METHODS: dict[str, Method] = {
    "composite": composite.violation,
    "dtype/meta": dtypes.meta_dtype,
    "dtype/autocast": dtypes.autocast,
    "dtype/grad": dtypes.gradient_dtype,
    "dtype/backend": dtypes.backend,
    "backend/result": dtypes.backend,
    "meta/shape": dtypes.meta_shape,
    "meta/strides": dtypes.meta_strides,
    "meta/raises": dtypes.meta_raises,
    "autograd/missing": derivatives.missing,
    "autograd/wrong": derivatives.wrong,
    "autograd/second": values.second,
    "autograd/raises": derivatives.raises,
    "schema/mutation": memory.mutation,
    "schema/alias": memory.alias,
    "layout/strided": memory.strided,
    "layout/uninitialized": memory.uninitialized,
    "layout/bounds": values.bounds,
    "values/precision": values.precision,
    "autograd/mutation": effects.backward_writes,
    "schema/version": effects.version,
    "state/nondeterministic": effects.nondeterministic,
    "state/leak": effects.leak,
    "transform/vmap": transforms.vmap,
    "transform/functionalize": transforms.functionalize,
    "transform/symbolic": transforms.symbolic,
    "transform/compile": transforms.compiled,
    "transform/decomposition": transforms.decomposition,
    "runtime/rejects": rejects,
    "runtime": survive,
}


def attempt(finding: Json, timeout: int, answers: Connection) -> None:
    signal.alarm(timeout)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    method = METHODS.get(finding["rule"]) or METHODS.get(finding["rule"].partition("/")[0])
    if method is None:
        answers.send((False, "this script has no method for the rule"))
        return
    try:
        evidence = method(Call(finding["call"]), finding)
        answers.send((evidence is not None, evidence or "no fault seen"))
    except Exception as error:
        answers.send((False, f"could not run it: {error!r}"))


def confirm(finding: Json, timeout: int) -> tuple[bool, str]:
    """Tries the finding in a process of its own, forked from one that has run no operator."""
    context = multiprocessing.get_context("fork")
    answers, sender = context.Pipe(duplex=False)
    process = context.Process(target=attempt, args=(finding, timeout, sender))
    process.start()
    sender.close()
    with contextlib.suppress(EOFError):
        confirmed, evidence = answers.recv()
        process.join()
        return confirmed, evidence
    process.join()
    if process.exitcode == -signal.SIGALRM:
        return finding["rule"] == "runtime/timeout", f"it still runs after {timeout} s"
    # A wrapper subclass has no memory, so code that reads it without a check dies.
    fatal = finding["rule"] in ("runtime/crash", "composite/data")
    return fatal, f"the process dies with status {process.exitcode}"


def prepare(environment: Json) -> None:
    for module in environment.get("imports", []):
        importlib.import_module(module)
    for library in environment.get("libraries", []):
        torch.ops.load_library(library)
    if environment["host"] == "native":
        dtypes.use_native_meta_kernels()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.confirm", description=__doc__.splitlines()[0])
    parser.add_argument("report", type=Path, help="written by opvet's --json")
    parser.add_argument("--sample", type=int, default=60, help="how many errors to draw (default: 60)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--select", default="", help="only this rule or group")
    parser.add_argument("--beyond", type=Path, help="only errors that this baseline lacks")
    parser.add_argument("--timeout", type=int, default=20, help="seconds for one finding (default: 20)")
    parser.add_argument("--require", type=float, default=0.95, help="the share to confirm (default: 0.95)")
    options = parser.parse_args()
    try:
        report = json.loads(options.report.read_text(encoding="utf-8"))
        environment, findings = report["environment"], report["findings"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{options.report}: cannot read it as a report: {error}")
    errors = [f for f in findings if f["severity"] == "error" and f["rule"].startswith(options.select)]
    if options.beyond:
        known = {
            json.loads(line).get("id") for line in options.beyond.read_text(encoding="utf-8").splitlines()
        }
        errors = [finding for finding in errors if finding["id"] not in known]
    if not errors or options.sample < 1:
        parser.error(f"{options.report}: no error to confirm")

    errors.sort(key=lambda finding: finding["id"])
    sample = random.Random(options.seed).sample(errors, min(options.sample, len(errors)))
    prepare(environment)
    confirmed = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for finding in sorted(sample, key=lambda finding: (finding["rule"], finding["op"])):
            real, evidence = confirm(finding | {"device": environment.get("device", "cpu")}, options.timeout)
            confirmed += real
            verdict = "confirmed" if real else "UNCONFIRMED"
            print(
                f"{verdict} {finding['rule']} {finding['op']} [{finding['id']}]: {evidence[:200]}", flush=True
            )
    print(f"{confirmed} of {len(sample)} confirmed, drawn from {len(errors)} errors with seed {options.seed}")
    return 0 if confirmed >= options.require * len(sample) else 1


if __name__ == "__main__":
    sys.exit(main())
