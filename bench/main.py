"""Times opvet beside PyTorch's own checkers, as whole processes in one run. Use an otherwise idle machine."""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Command, seconds, seconds_and_memory

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["OPVET_BUILD"])
EXAMPLES = BUILD / "lib" / "libexample_ops.so"
FOUR_CHECKS = "forward,mode,backward,forward-ad"


def show(work: str, measured: str, target: str = "") -> None:
    print(f"{work:<52} {measured:<44} {target}", flush=True)


@functools.cache
def pytorch_seconds(calls: Path) -> float:
    taken = seconds([sys.executable, HERE / "pytorch_checker.py", calls])
    show("P: PyTorch's composite_compliance on the calls", f"{taken:.1f} s")
    return taken


def composite_command(calls: Path, jobs: int) -> Command:
    return ["opvet", "check", "--calls", calls, "--checks", FOUR_CHECKS, "--jobs", jobs]


def composite(calls: Path) -> None:
    """P takes a minute, in which a shared machine may change its pace, so opvet runs on both sides of it."""
    targets = {1: "P/30", 2: "P/45"}
    before = {jobs: seconds(composite_command(calls, jobs), repeats=5) for jobs in targets}
    reference = pytorch_seconds(calls)
    for jobs, target in targets.items():
        taken = (before[jobs] + seconds(composite_command(calls, jobs), repeats=5)) / 2
        show(
            f"the same four checks, --jobs {jobs}",
            f"{taken:.2f} s = P/{reference / taken:.1f}",
            target,
        )
    _, memory = seconds_and_memory(composite_command(calls, 1))
    show("its largest process", f"{memory.any_process:.0f} MB", "300 MB")


def floor(calls: Path) -> None:
    subprocess.run(["ninja", "-C", BUILD, "--quiet", "opvet_floor"], check=True)
    for line in subprocess.run(
        ["opvet_floor", calls], capture_output=True, text=True, check=True
    ).stdout.splitlines():
        check, runs, plain, checked = line.split()
        show(f"{check}: {runs} executions", f"{float(plain):.2f} s plain, {float(checked):.2f} s checked")


def aten(calls: Path) -> None:
    reference = pytorch_seconds(calls)
    taken = seconds(["opvet", "check", "aten::*", "--jobs", 2])
    show(
        "all of ATen, all rules, no calls given, --jobs 2",
        f"{taken:.1f} s = {taken / reference:.2f} P",
        "1.5 P",
    )


def one_operator(_: Path) -> None:
    start_up = seconds(["opvet", "--version"], repeats=9)
    show("opvet --version", f"{start_up:.3f} s")
    for op in ("example::add_bias_fixed", "example::add_bias"):
        taken = seconds(["opvet", "check", "--load", EXAMPLES, op], repeats=9)
        show(f"{op}, all rules", f"{taken:.3f} s = {taken / start_up:.2f} x that")


def growth(work: str, short: Command, long: Command, target: str) -> None:
    """The short command runs on both sides of the long one, so that a drifting machine favours neither."""
    before, (taken, long_memory), after = seconds(short, 3), seconds_and_memory(long), seconds(short, 3)
    _, short_memory = seconds_and_memory(short)
    memory = f"worker {short_memory.worker:.0f} MB, {long_memory.worker / short_memory.worker - 1:+.0%}"
    show(work, f"{2 * taken / (before + after):.1f} x the time; {memory}", target)


def scaling(calls: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        longer = Path(folder) / "longer.jsonl"
        longer.write_text(calls.read_text() * 10)
        growth(
            "a calls file ten times as long",
            composite_command(calls, 1),
            composite_command(longer, 1),
            "11 x; +20%",
        )
        fuzz: Command = ["opvet", "fuzz", "aten::addmm.default", "--jobs", 1, "--no-corpus", "--cases"]
        growth("a fuzz run ten times as long", [*fuzz, 300], [*fuzz, 3000], "+20%")


def command_for(path: Path, op: str, argument: object) -> Command:
    """All rules, on one call."""
    path.write_text(json.dumps({"op": op, "args": [argument]}))
    return ["opvet", "check", "--calls", path]


def tensor(*shape: int) -> object:
    return {"tensor": {"dtype": "float32", "shape": shape}}


def large_calls(_: Path) -> None:
    """One operator keeps one worker busy, so its time is its processor time too."""
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1024, 2048):
            taken, memory = seconds_and_memory(
                command_for(Path(folder, "silu"), "aten::silu", tensor(rows, 4096))
            )
            target = "60 s, 1000 MB" if rows == 2048 else ""
            show(f"silu on {rows} x 4096, all rules", f"{taken:.1f} s, {memory.any_process:.0f} MB", target)
        short, long = (
            command_for(Path(folder, f"cat{count}"), "aten::cat", [tensor(2, 3)] * count)
            for count in (100, 1000)
        )
        growth("cat of 1,000 tensors against 100, all rules", short, long, "11 x")


def opcheck(calls: Path) -> None:
    from opcheck import compare  # It imports torch, which the other parts leave to their processes.

    for name, value in compare(calls).items():
        show(f"opvet.check beside opcheck: {name}", f"{value:.3g}")


PARTS = {
    part.__name__: part for part in (composite, floor, aten, one_operator, scaling, large_calls, opcheck)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; the default is all")
    parser.add_argument("--calls", type=Path, default=HERE.parents[1] / "shared/data/opinfo_calls.jsonl")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    if not options.calls.is_file():
        parser.error(f"{options.calls} does not exist; name a calls file with --calls")
    show("work", "measured", "target")
    for name in options.parts or PARTS:
        PARTS[name](options.calls)


if __name__ == "__main__":
    main()
