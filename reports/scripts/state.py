"""The rules on side effects, and on what ends the process."""

import faulthandler
import gc
from typing import Any

import torch

from .common import (
    backward,
    differ,
    duals,
    failure,
    gradients,
    graph,
    is_rejected,
    noise,
    other_numbers,
    results,
    widened,
)
from .given import CONCERNS, GRAD, OP, call, observe, tensors, what_dies


def state_nondeterministic() -> bool:
    def run() -> list[Any]:
        return [y.clone() for y in observe(tensors())]

    torch.set_num_threads(1)
    first = run()
    torch.set_num_threads(4 if CONCERNS == "threads" else 1)
    return any(differ(f"run {number}", run(), "run 1", first) for number in range(2, 50))


def is_random_unsaid() -> bool:
    print("tags:", OP.tags)
    is_said = torch.Tag.nondeterministic_seeded in OP.tags
    return not is_said and differ(
        "one call", call(*tensors().values()), "the next", call(*tensors().values())
    )


def reuses_memory() -> bool:
    first = observe(tensors())
    kept = [y.detach().clone() for y in first]
    observe(other_numbers(tensors()))
    return differ("a result after another call", first, "before it", kept)


def remembers_arguments() -> bool:
    t = tensors()
    results(t)
    changed = results({name: t[name].copy_(x) for name, x in other_numbers(tensors()).items()})
    return differ("after a change in place", changed, "on new tensors", results(other_numbers(tensors())))


def mixes_up_graphs() -> bool:
    outputs, leaves = graph(tensors())
    graph(other_numbers(tensors()))
    late = backward(outputs, leaves, [noise(y) for y in outputs])
    return differ("gradients after a second forward", late, "without it", gradients(tensors()))


def depends_on_earlier_calls() -> bool:
    def larger(dim: int) -> Any:
        sizes = {x.size(dim) for x in list(tensors().values())[:1]}
        return {n: x.repeat([1 + (size in sizes) for size in x.shape]) for n, x in tensors().items()}

    def after(other: Any) -> list[Any]:
        failure(lambda: results(other()))
        return results(tensors())

    first = [y.clone() for y in results(tensors())]
    others = (lambda: larger(0), lambda: larger(-1), lambda: widened(tensors(), torch.bfloat16))
    return any(differ("after another call", after(other), "before it", first) for other in others)


def state_global() -> bool:
    def settings() -> dict[str, object]:
        return {
            "seed": torch.initial_seed(),
            "grad mode": torch.is_grad_enabled(),
            "default dtype": torch.get_default_dtype(),
            "autocast": (torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")),
            "threads": torch.get_num_threads(),
            "deterministic": (
                torch.are_deterministic_algorithms_enabled(),
                torch.backends.cudnn.deterministic,
            ),
            "matmul precision": torch.get_float32_matmul_precision(),
            "anomaly mode": torch.is_anomaly_enabled(),
            "arithmetic": (torch.tensor(1e-40) * 1).item(),
            "backends": (torch.backends.mkldnn.enabled, torch.backends.cudnn.benchmark),
            "attention": (torch.backends.cuda.flash_sdp_enabled(), torch.backends.cuda.math_sdp_enabled()),
        }

    torch.manual_seed(20240229)
    before = settings()
    t = {name: x.requires_grad_(name in GRAD) for name, x in tensors().items()}
    outputs = [y for y in call(*t.values()) if y.requires_grad]
    backward(outputs, [t[name] for name in GRAD], [noise(y) for y in outputs])
    changed = {name: (before[name], now) for name, now in settings().items() if now != before[name]}
    print("before the call, and after it:", changed or "nothing changes")
    return bool(changed)


def state_leak() -> bool:
    def repeat(count: int) -> None:
        for _ in range(count):
            graph(tensors())
            failure(gradients, tensors())
        gc.collect()

    repeat(1100)  # A cache may take this long to fill.
    with torch.profiler.profile(profile_memory=True) as profile:
        repeat(20)
        repeat(0)
    kept = sum(event.self_cpu_memory_usage for event in profile.key_averages())
    print(f"bytes of tensors that 20 more rounds keep: {kept}")
    return bool(kept >= 20 * 4 and kept % 20 == 0)


def forward_and_derivatives() -> None:
    for run in (results, gradients, duals):
        print(run.__name__, flush=True)
        print(failure(run, tensors()) or "it returns", flush=True)


def runtime_crash() -> bool:
    faulthandler.enable()
    faulthandler.dump_traceback_later(30, exit=True)
    print(failure(what_dies))
    print("the process survives")
    return False


def runtime_rejects() -> bool:
    error = failure(results, tensors())
    print("the call:", error or "it is accepted")
    return error.startswith(CONCERNS) and bool(error) if CONCERNS.isidentifier() else is_rejected()
