"""The composite rules, through a tensor subclass."""

from typing import Any, ClassVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from .common import backward, differs_or_raises, failure, gradients, graph, noise, results, tangents
from .given import WRAPPED, WRAPPED_LATER, tensors, wrapped_run


class Wrapped(torch.Tensor):
    """Like the tensors of vmap and torch.compile, it has no memory of its own."""

    held: torch.Tensor
    seen: ClassVar[list[tuple[str, str]]] = []

    def __new__(cls, x: torch.Tensor) -> "Wrapped":
        self = cls._make_wrapper_subclass(cls, x.shape, x.stride(), x.storage_offset(), dtype=x.dtype)
        torch._C._set_conj(self, x.is_conj())
        torch._C._set_neg(self, x.is_neg())
        torch._C._set_throw_on_mutable_data_ptr(self)
        self.held = x
        return self

    @classmethod
    def __torch_dispatch__(cls, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        kwargs = kwargs or {}
        given = dict(zip((one.name for one in func._schema.arguments), args, strict=False)) | kwargs
        written = tree_leaves([given.get(one.name) for one in func._schema.arguments if one.is_write])
        plain = [x for x in written if type(x) is torch.Tensor]
        ours = [x for x in tree_leaves(given) if isinstance(x, Wrapped)]
        stale = [x for x in ours if (x.shape, x.stride()) != (x.held.shape, x.held.stride())]
        kinds = [func.overloadpacket.__name__] + ["write"] * bool(plain) + ["metadata"] * bool(stale)
        cls.seen += [(kind, str(func)) for kind in kinds if ours]
        inner_args, inner_kwargs = tree_map_only(Wrapped, lambda x: x.held, (args, kwargs))
        result = func(*inner_args, **inner_kwargs)
        cls.seen += [("resize_", str(func)) for x in ours if x.shape != x.held.shape and not stale]
        result = tree_map_only(torch.Tensor, lambda y: Wrapped(y) if y.layout == torch.strided else y, result)
        if plain or (args and type(args[0]) is torch.Tensor):
            return written[0] if len(written) == 1 else result
        return return_and_correct_aliasing(func, args, kwargs, result)


class WrapEverything(TorchDispatchMode):
    def __torch_dispatch__(self, *args: Any, **kwargs: Any) -> Any:
        return Wrapped.__torch_dispatch__(*args, **kwargs)


def in_forward(t: Any, later: Any) -> list[Any]:
    return results(t)


def in_mode(t: Any, later: Any) -> list[Any]:
    if later is noise:
        return results(t)
    with WrapEverything():  # type: ignore[no-untyped-call]
        return results(t)


def in_backward(t: Any, later: Any) -> list[Any]:
    return gradients(t, later)


def in_forward_ad(t: Any, later: Any) -> list[Any]:
    return tangents(t, later)


def in_double_backward(t: Any, later: Any) -> list[Any]:
    outputs, leaves = graph(t)
    incoming = [later(y).requires_grad_() for y in outputs]
    first = [grad for grad in backward(outputs, leaves, incoming, create_graph=True) if grad.requires_grad]
    return backward(first, leaves + incoming, [later(grad) for grad in first])


def with_subclass() -> list[Any]:
    choices = iter(WRAPPED_LATER)
    t = {name: Wrapped(x) if name in WRAPPED else x for name, x in tensors().items()}
    found = wrapped_run(t, lambda like: Wrapped(noise(like)) if next(choices, False) else noise(like))
    return [y.held if isinstance(y, Wrapped) else y for y in found]


def subclass_meets(what: str, *kinds: str) -> bool:
    print("with plain tensors:", wrapped_run(tensors(), noise))
    error = failure(with_subclass)
    met = sorted({func for kind, func in Wrapped.seen if kind in kinds})
    print(f"with a subclass, {what}:", met or "never", error)
    return bool(met)


def composite_item() -> bool:
    return subclass_meets("its value is read", "_local_scalar_dense", "item", "is_nonzero")


def composite_resize() -> bool:
    return subclass_meets("it is resized", "resize_", "resize_as_", "_resize_output_")


def composite_set() -> bool:
    return subclass_meets("its memory is swapped", "set_")


def composite_write() -> bool:
    return subclass_meets("it is written into a plain tensor", "write")


def composite_branch() -> bool:
    return subclass_meets("its values are compared", "equal", "allclose")


def composite_metadata() -> bool:
    return subclass_meets("its sizes or strides change unseen", "metadata") or composite_result()


def composite_result() -> bool:
    return differs_or_raises("with a subclass", with_subclass, "plain", wrapped_run(tensors(), noise))


def composite_data() -> bool:
    print("code that reads a subclass's memory raises, or kills the process", flush=True)
    return composite_result()
