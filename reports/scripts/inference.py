"""The rules on dtypes and shapes."""

import importlib
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .autograd import autograd_raises
from .common import differs_or_raises, duals, failure, forms, gradients, is_inexact, is_rejected, results
from .given import DEVICE, FORMS, GRAD, inferred, tensors


def on_fake_tensors() -> list[Any]:
    t = tensors()
    with FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True) as mode:
        return results({name: mode.from_tensor(x, static_shapes=True) for name, x in t.items()})


def on_meta_tensors() -> list[Any]:
    t = {
        n: torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
        for n, x in tensors().items()
    }
    return results(t, device="meta")


def on_libtorchs_meta() -> list[Any]:
    """Python replaces many of libtorch's Meta kernels. Those that it replaces show only to C++ programs."""
    print("with Python's Meta kernels:", failure(on_meta_tensors) or forms(on_meta_tensors()))
    importlib.import_module("torch._meta_registrations")._meta_lib_dont_use_me_use_register_meta._destroy()
    return on_meta_tensors()


def infers_other(what: str, trait: Any) -> bool:
    real, claimed = ([trait(y) for y in outputs] for outputs in (results(tensors()), inferred()))
    print(f"the real {what}: {real}\nthe inferred ones: {claimed}")
    pairs = [pair for a, b in zip(real, claimed, strict=False) for pair in zip(a, b, strict=False)]
    differ = any(a != b for a, b in pairs if not isinstance(b, torch.SymInt))
    return differ or list(map(len, real)) != list(map(len, claimed))


def dtype_meta() -> bool:
    return not is_rejected() and infers_other("dtypes", lambda y: [y.dtype])


def meta_shape() -> bool:
    return not is_rejected() and infers_other("shapes", lambda y: list(y.shape))


def meta_strides() -> bool:
    """A dimension of size 1 places no element, so its stride is left out."""
    return infers_other("strides", lambda y: [y.stride(dim) for dim in range(y.dim()) if y.size(dim) > 1])


def meta_raises() -> bool:
    real, error = failure(results, tensors()), failure(inferred)
    print(f"on real tensors: {real or 'accepted'}\nwithout data: {error or 'accepted'}")
    return bool(real) != bool(error)


def same_forms() -> bool:
    """What is right stands in a spec or in another operator, so this tells only whether anything changed."""
    now = failure(results, tensors()) or forms(results(tensors()))
    print(f"now: {now}\nwhen the fault was found: {FORMS or 'it raised'}")
    return now == FORMS if FORMS else isinstance(now, str)


def dtype_autocast() -> bool:
    def run(autocast: bool) -> list[Any]:
        if GRAD and not failure(gradients, tensors(), autocast=False):
            gradients(tensors(), autocast=autocast)
        return [y.dtype for y in results(tensors(), autocast=autocast) if not is_inexact(y)]

    plain, cast = (failure(run, autocast) or run(autocast) for autocast in (False, True))
    print(f"without autocast: {plain or 'it works'}\nwith it: {cast or 'it works'}")
    if isinstance(plain, str):
        return isinstance(cast, str) or autograd_raises()
    return plain != cast or (bool(GRAD) and autograd_raises())


def dtype_autocast_input() -> bool:
    error = failure(results, tensors())
    print("under autocast, with what an earlier operator would hand it:", error or "it works")
    return bool(error)


def dtype_grad() -> bool:
    if is_rejected():
        return False
    pairs = [] if failure(duals, tensors()) else duals(tensors())
    wrong = [
        (y.dtype, tangent.dtype) for y, tangent in pairs if tangent is not None and tangent.dtype != y.dtype
    ]
    print("outputs whose tangent has another dtype:", wrong)
    return bool(wrong) or autograd_raises()


def backend_result() -> bool:
    def run(device: str) -> list[Any]:
        def there() -> Any:
            return {name: x.to(device) for name, x in tensors().items()}

        return [y.cpu() for y in results(there(), device=device) + gradients(there(), device=device)]

    return differs_or_raises(DEVICE, lambda: run(DEVICE), "cpu", run("cpu"))
