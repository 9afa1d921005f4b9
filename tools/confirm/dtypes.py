"""The dtype, meta and backend rules, against eager CPU."""

import copy
import importlib

import torch

from .calls import Call, Json, Tensors, differ, failure, is_accident, is_inexact, tensors_in


def use_native_meta_kernels() -> None:
    """Importing torch replaces many C++ Meta kernels with Python ones. A native run saw the C++ ones."""
    importlib.import_module("torch._meta_registrations")._meta_lib_dont_use_me_use_register_meta._destroy()


def on_meta(call: Call) -> Tensors:
    tensors = [torch.empty_strided(t.shape, t.stride(), dtype=t.dtype, device="meta") for t in call.fresh()]
    return tensors_in(call.results(tensors, device="meta"))


def _disagreement(real: Tensors, claimed: Tensors, attribute: str, source: str) -> str | None:
    ours, theirs = ([getattr(tensor, attribute) for tensor in tensors] for tensors in (real, claimed))
    return f"CPU gives {ours}, {source} {theirs}" if ours != theirs else None


def meta_dtype(call: Call, _: Json) -> str | None:
    return _disagreement(tensors_in(call.results(call.fresh())), on_meta(call), "dtype", "Meta")


def meta_shape(call: Call, _: Json) -> str | None:
    return _disagreement(tensors_in(call.results(call.fresh())), on_meta(call), "shape", "Meta")


def meta_strides(call: Call, _: Json) -> str | None:
    def strides(tensors: Tensors) -> list[list[int]]:
        """Without those of dimensions of size 1, which place no element."""
        return [[t.stride(dim) for dim in range(t.dim()) if t.size(dim) > 1] for t in tensors if t.numel()]

    real, claimed = strides(tensors_in(call.results(call.fresh()))), strides(on_meta(call))
    return f"CPU gives the strides {real}, Meta {claimed}" if real != claimed else None


def meta_raises(call: Call, _: Json) -> str | None:
    call.results(call.fresh())
    error = failure(on_meta, call)
    return error and f"CPU accepts the call, but Meta raises: {error}"


def autocast(call: Call, _: Json) -> str | None:
    plain = tensors_in(call.results(call.fresh(), autocast=False))
    if error := failure(lambda: call.results(call.fresh())):
        return f"only under autocast: {error}"
    slots = call.differentiated()
    if error := failure(lambda: call.gradients(call.fresh(), slots)):
        uncast = copy.copy(call)
        uncast.context = {key: value for key, value in call.context.items() if key != "autocast"}
        if not failure(lambda: uncast.gradients(uncast.fresh(), slots)):
            return f"backward raises only after a forward under autocast: {error}"
    cast = tensors_in(call.results(call.fresh()))
    exact = [index for index, tensor in enumerate(plain) if not is_inexact(tensor)]
    return _disagreement([plain[i] for i in exact], [cast[i] for i in exact], "dtype", "autocast")


def gradient_dtype(call: Call, _: Json) -> str | None:
    call.results(call.fresh())
    everything = call.differentiated()
    for slots in [everything, *([slot] for slot in everything)]:
        for mode in (call.gradients, call.duals):
            error = failure(mode, call.fresh(), slots)
            if is_accident(error):
                return f"forward accepts the dtypes, but its derivative raises: {error}"
        if not failure(call.duals, call.fresh(), slots):
            for primal, tangent in call.duals(call.fresh(), slots):
                if tangent is not None and tangent.dtype != primal.dtype:
                    return f"a {primal.dtype} output has a {tangent.dtype} tangent"
    return None


def backend(call: Call, finding: Json) -> str | None:
    device = finding["device"]
    if device == "lazy":
        importlib.import_module("torch._lazy.ts_backend").init()
    real = tensors_in(call.results(call.fresh()))
    other = tensors_in(call.results([tensor.to(device) for tensor in call.fresh()], device=device))
    if finding["rule"] == "dtype/backend":
        return _disagreement(real, other, "dtype", device)
    values = f"{device} computes other values" if differ([tensor.cpu() for tensor in other], real) else None
    return _disagreement(real, other, "shape", device) or values
