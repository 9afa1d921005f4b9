"""What a Python callable takes: from its annotations and defaults, and failing those from its source and the
names of its parameters. All of this only guides the guesses, and a spec or a given call overrules it."""

import collections.abc
import inspect
import re
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from opvet._imported import is_function_class

_KINDS: dict[type, str] = {
    torch.Tensor: "Tensor",
    bool: "bool",
    int: "int",
    float: "float",
    complex: "complex",
    str: "str",
    torch.dtype: "dtype",
    torch.device: "device",
    torch.layout: "layout",
    torch.memory_format: "memory_format",
}
UNKNOWN = "object"

# The first that matches a name decides, unless the source treats the argument as a tensor.
_NAMES = {
    "dtype": r"(^|_)dtype$",
    "device": r"(^|_)device$",
    "bool": r"^(is|use|has|return|allow|needs?|enable|with|do)_|in_?place|^(causal|train|training|keepdim)$",
    "float": r"(^|_)(eps|epsilon|temperature|smoothing|softcap|multiplier|momentum|threshold|slope|tau)(_|$)"
    r"|dropout|^((sm_|softmax_)?scale|p|alpha|cap|factor)$",
    "int[]": r"(^|_)(shape|dims|sizes|section)$",
    "int": r"^(n|num|max)_|(^|_)(dim|axis|size|len|length|groups|stride|padding|dilation|heads|bits)$"
    r"|^(ignore_index|seed)$",
    "str": r"(^|_)(mode|reduction|activation|approximate|method|type)$",
}
_OPTIONAL_TENSOR = r"(^|_)(bias|weight|mask|residual|labels|ids|gamma|state)$"
_TENSOR_METHODS = (
    "shape|size|dim|ndim|dtype|device|stride|numel|contiguous|view|reshape|to|float|detach|is_\\w+|new_\\w+"
)


@dataclass
class Parameter:
    name: str
    type: str
    """A kind, then `[]` for a list and `?` if it may be None."""
    default: tuple[Any, ...] = ()
    """Of one value, if there is a default."""
    keyword_only: bool = False
    written: bool = False
    held: bool = False
    wants_tuple: bool = False


def without_apply(function: Any) -> Any:
    """The Function whose `apply` it is, or else itself."""
    owner = getattr(function, "__self__", None)
    return owner if is_function_class(owner) and function.__name__ == "apply" else function


def body_of(target: Any) -> Callable[..., Any]:
    return target.forward if is_function_class(target) or isinstance(target, torch.nn.Module) else target  # type: ignore[no-any-return]


def takes_context(target: Any) -> bool:
    return is_function_class(target) and target.setup_context is torch.autograd.Function.setup_context


def signature_of(target: Any) -> inspect.Signature:
    """As its caller sees it. Raises TypeError or ValueError if it has none."""
    signature = inspect.signature(body_of(target))
    parameters = list(signature.parameters.values())
    if takes_context(target) and parameters and parameters[0].kind != inspect.Parameter.VAR_POSITIONAL:
        del parameters[0]
    return signature.replace(parameters=parameters)


def positional_names(target: Any, count: int) -> list[str]:
    try:
        parameters = signature_of(target).parameters.values()
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except (TypeError, ValueError):
        names = []
    return [names[i] if i < len(names) else f"arg{i}" for i in range(count)]


def _source_of(target: Any) -> str:
    """Without docstrings and comments."""
    bodies = [body_of(target)]
    if is_function_class(target) and not takes_context(target):
        bodies.append(target.setup_context)
    try:
        return re.sub(r'(?s:""".*?""")|#.*', "", "".join(map(inspect.getsource, bodies)))
    except (OSError, TypeError):
        return ""


def written_by(target: Any, tensors: list[str], is_asked_in_place: bool) -> set[str]:
    """Which of these tensor arguments it writes, by `mark_dirty` or by PyTorch's conventions."""
    if is_function_class(target):
        marked = " ".join(re.findall(r"mark_dirty\(([^)]*)\)", _source_of(target)))
        names = set(re.findall(r"\w+", marked))
        # `setup_context` may call the argument something else, and then it is nearly always the first.
        return names.intersection(tensors) or set(tensors[:1] if names else [])
    name = getattr(target, "__name__", "")
    in_place = (name.endswith("_") and not name.endswith("__")) or getattr(target, "inplace", False) is True
    return set(tensors[:1] if in_place or is_asked_in_place else [])


def _kind_of_value(value: object) -> str:
    if isinstance(value, list | tuple):
        kinds = {_kind_of_value(element) for element in value} or {"int"}
        return f"{kinds.pop()}[]" if len(kinds) == 1 and kinds <= {"int", "float", "bool", "str"} else UNKNOWN
    return _KINDS.get(type(value), UNKNOWN)


def _type_of_annotation(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        known = [text for text in map(_type_of_annotation, arguments) if text != UNKNOWN] or [UNKNOWN]
        return known[0].removesuffix("?") + ("?" if type(None) in arguments else "")
    if origin is typing.Literal:
        return _kind_of_value(arguments[0])
    if origin in (list, tuple, collections.abc.Sequence) and arguments:
        element = _type_of_annotation(arguments[0]).removesuffix("?")
        return f"{element}[]" if element in _KINDS.values() else UNKNOWN
    if annotation is torch.Size:
        return "int[]"
    if isinstance(annotation, type(torch.FloatTensor)) or annotation is torch.nn.Parameter:
        return "Tensor"
    return _KINDS.get(annotation, UNKNOWN) if isinstance(annotation, type) else UNKNOWN


def _kind_by_use(name: str, source: str, is_required: bool) -> str:
    if re.search(rf"\b{name}\.({_TENSOR_METHODS})\b|save_for_backward\([^)]*\b{name}\b", source):
        return "Tensor"
    named = next((kind for kind, sign in _NAMES.items() if re.search(sign, name.lower())), None)
    if named is not None:
        return named
    is_kept_as_a_number = re.search(rf"\bctx\.\w+ = {name}$", source, re.MULTILINE)
    if is_kept_as_a_number and not re.search(_OPTIONAL_TENSOR, name):
        return "float" if is_required else UNKNOWN
    return "Tensor" if is_required or re.search(_OPTIONAL_TENSOR, name) else UNKNOWN


def _annotation_of(parameter: inspect.Parameter, target: Any) -> Any:
    """One name that is imported only for type checkers must not cost the other annotations."""
    holder = types.SimpleNamespace(__annotations__={"one": parameter.annotation})
    try:
        return typing.get_type_hints(holder, getattr(inspect.unwrap(body_of(target)), "__globals__", {}))[
            "one"
        ]
    except Exception:
        return parameter.empty


def _described(parameter: inspect.Parameter, target: Any, source: str, is_first: bool) -> Parameter | None:
    """None if a call cannot hold its default, which it then always has."""
    default = () if parameter.default is parameter.empty else (parameter.default,)
    annotation = _annotation_of(parameter, target)
    text = _type_of_annotation(annotation)
    if default and parameter.default is not None:
        kind = _kind_of_value(parameter.default)
        if kind in (UNKNOWN, "Tensor"):
            return None
        text = (
            text
            if text.removesuffix("?") == kind or (kind, text.removesuffix("?")) == ("int", "float")
            else kind
        )
    elif annotation in (parameter.empty, Any) and is_first and not default:
        text = "Tensor"
    elif annotation in (parameter.empty, Any):
        text = _kind_by_use(parameter.name, source, is_required=not default)
    if default and parameter.default is None:
        text = text.removesuffix("?") + "?"
    wants_tuple = (
        isinstance(parameter.default, tuple)
        or typing.get_origin(annotation) is tuple
        or annotation is torch.Size
    )
    return Parameter(
        parameter.name, text, default, parameter.kind == parameter.KEYWORD_ONLY, wants_tuple=wants_tuple
    )


def parameters_of(target: Any, most_variadic: int) -> list[Parameter]:
    """`*rest` becomes `rest0`, `rest1` and so on."""
    source = _source_of(target)
    found: list[Parameter] = []
    for parameter in signature_of(target).parameters.values():
        if parameter.kind == parameter.VAR_POSITIONAL:
            first = (
                Parameter(f"{parameter.name}0", f"{UNKNOWN}?", (None,))
                if found
                else Parameter(f"{parameter.name}0", "Tensor")
            )
            found += [
                first,
                *(Parameter(f"{parameter.name}{i}", f"{UNKNOWN}?", (None,)) for i in range(1, most_variadic)),
            ]
        elif parameter.kind != parameter.VAR_KEYWORD and (
            described := _described(parameter, target, source, not found)
        ):
            found.append(described)
    tensors = [one.name for one in found if one.type.startswith("Tensor")]
    written = written_by(target, tensors, any(one.name == "inplace" for one in found))
    for one in found:
        one.written = one.name in written or (
            one.name == "out" and one.name in tensors and not is_function_class(target)
        )
    return found
