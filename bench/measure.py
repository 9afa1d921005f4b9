"""Times a whole process, and finds the peak memory of each process in its tree."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]
WORKER_DEPTH = 2  # Below the scheduler and a supervisor.


@dataclass
class Memory:
    """Peak resident sizes in MB, the pages of libtorch itself included."""

    any_process: float = 0
    worker: float = 0


def start(command: Command) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def expect_result(process: subprocess.Popen[bytes]) -> None:
    if process.wait() not in (0, 1):
        raise SystemExit(f"bench: exit status {process.returncode} from {process.args!r}")


def seconds(command: Command, repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        expect_result(start(command))
        times.append(time.perf_counter() - began)
    return sorted(times)[repeats // 2]


def peaks(pid: int, depth: int = 0) -> Iterator[tuple[int, float]]:
    """The depth and the peak so far of the process and of each descendant."""
    try:
        status = Path(f"/proc/{pid}/status").read_text().splitlines()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return
    yield from ((depth, int(line.split()[1]) * 1024 / 1e6) for line in status if line.startswith("VmHWM:"))
    for child in children:
        yield from peaks(int(child), depth + 1)


def seconds_and_memory(command: Command) -> tuple[float, Memory]:
    memory = Memory()
    began = time.perf_counter()
    process = start(command)
    while process.poll() is None:
        for depth, peak in peaks(process.pid):
            memory.any_process = max(memory.any_process, peak)
            if depth == WORKER_DEPTH:
                memory.worker = max(memory.worker, peak)
        time.sleep(0.02)
    expect_result(process)
    return time.perf_counter() - began, memory
