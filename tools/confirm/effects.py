"""The rules on side effects."""

import gc

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from .calls import Call, Json, differ, outcome, random_like

_REPETITIONS = 50


def backward_writes(call: Call, _: Json) -> str | None:
    tensors, slots = call.fresh(), call.differentiated()
    outputs = call.record(tensors, slots)
    incoming = [random_like(output) for output in outputs]
    watched = [*tensors, *outputs, *incoming]
    before = [tensor.detach().clone() for tensor in watched]

    def pull_back() -> object:
        leaves = [tensors[slot] for slot in slots]
        return torch.autograd.grad(outputs, leaves, incoming, retain_graph=True, allow_unused=True)

    first = pull_back()
    if differ(watched, before):
        return "backward changes an argument, a result or an incoming gradient"
    second, error = outcome(pull_back)
    return f"a second backward pass {error or 'differs'}" if error or differ(first, second) else None


def version(call: Call, finding: Json) -> str | None:
    tensors = call.fresh()
    before = [(tensor.clone(), tensor._version) for tensor in tensors]
    call.results(tensors)
    for slot, tensor, (values, count) in zip(call.slots, tensors, before, strict=True):
        if slot.argument == finding["concerns"] and tensor._version == count and not tensor.equal(values):
            return f"{slot.argument} changes, and its _version stays {count}"
    return None


def nondeterministic(call: Call, finding: Json) -> str | None:
    def observe() -> object:
        gradients = "gradient" in finding["message"]
        return (
            call.gradients(call.fresh(), call.differentiated()) if gradients else call.results(call.fresh())
        )

    first = observe()
    torch.set_num_threads(4 if finding["concerns"] == "threads" else 1)
    return "executions differ" if any(differ(observe(), first) for _ in range(_REPETITIONS)) else None


def leak(call: Call, _: Json) -> str | None:
    def memory_of_one_call() -> list[StorageWeakRef]:
        tensors = call.fresh()
        outputs = call.record(tensors, call.differentiated())
        return [StorageWeakRef(t.untyped_storage()) for t in tensors + outputs if t.layout == torch.strided]

    calls = [memory_of_one_call() for _ in range(_REPETITIONS)]
    gc.collect()
    leaks = all(any(not memory.expired() for memory in one) for one in calls)
    return "an argument or a result of each call is never freed" if leaks else None
