"""The subjects that `module:name` names: Functions, plain functions and Modules."""

import inspect
from typing import Any

import torch
from torch._library.custom_ops import OPDEFS, CustomOpDef
from torch._ops import OpOverload, OpOverloadPacket

from opvet import _imported, _signature
from opvet._modules import Holdings, module_behind
from opvet._results import flat_results

_MOST_VARIADIC = 12


class Subject:
    def __init__(self, name: str) -> None:
        self.target: Any = _signature.without_apply(_imported.subject(name))
        self.kind = _kind_of(self.target)
        self.defined_as = _imported.name_in_its_module(self.target) or name
        self.file, self.line = _source_of(_signature.body_of(self.target))
        self.signature = _signature.signature_of(self.target)
        self.passed = _signature.parameters_of(self.target, _MOST_VARIADIC)
        self._holdings = Holdings(module_behind(self.target))
        self.parameters = self.passed + [
            _signature.Parameter(
                own, "Tensor", (tensor,), keyword_only=True, written=own in self._holdings.buffers, held=True
            )
            for own, tensor in self._holdings.tensors.items()
        ]

    def as_passed(self, args: list[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """From the schema's arguments to the callable's. Defaults go too, as `backward` counts on that."""
        values = dict(zip((one.name for one in self.passed), args, strict=False)) | kwargs
        for one in self.passed:
            if one.wants_tuple and isinstance(values.get(one.name), list):
                values[one.name] = tuple(values[one.name])
        args, kwargs = [], {}
        for name, parameter in self.signature.parameters.items():
            if parameter.kind == parameter.VAR_POSITIONAL:
                rest = [values[f"{name}{i}"] for i in range(_MOST_VARIADIC)]
                args += rest[: max((i + 1 for i, value in enumerate(rest) if value is not None), default=0)]
            elif parameter.kind == parameter.KEYWORD_ONLY:
                kwargs |= {name: values[name]} if name in values else {}
            elif parameter.kind != parameter.VAR_KEYWORD:
                args.append(values.get(name, parameter.default))
        return args, kwargs

    def values_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """The reverse. Raises TypeError if a call cannot hold them."""
        values: dict[str, Any] = {}
        for name, value in self.signature.bind(*args, **kwargs).arguments.items():
            parameter = self.signature.parameters[name]
            if parameter.kind == parameter.VAR_POSITIONAL:
                values |= {f"{name}{i}": element for i, element in enumerate(value)}
            elif value is not parameter.default:
                values[name] = value
        found = [values.pop(one.name, *one.default) for one in self.passed]
        for one, value in zip(self.passed, found, strict=True):
            if isinstance(
                value, torch.dtype | torch.layout | torch.memory_format
            ) and not one.type.startswith(type(value).__name__):
                raise TypeError(one.name)
        if values:
            raise TypeError(*values)
        return found

    def __call__(self, values: list[Any]) -> list[Any]:
        args, kwargs = self.as_passed(values[: len(self.passed)], {})
        held = dict(zip(self._holdings.tensors, values[len(self.passed) :], strict=True))
        function = self.target.apply if _imported.is_function_class(self.target) else self.target
        return flat_results(self._holdings.copy_with(function, held)(*args, **kwargs))


def _source_of(function: Any) -> tuple[str, int]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("", 0)


def definition_of(operator: str) -> tuple[str, int]:
    """The file and line of a custom_op's function."""
    return _source_of(getattr(OPDEFS.get(operator), "_init_fn", None))


def _kind_of(target: object) -> str:
    if _imported.is_function_class(target):
        return "autograd.Function"
    if isinstance(target, torch.nn.Module):
        return "nn.Module"
    if isinstance(target, CustomOpDef | OpOverload | OpOverloadPacket):
        raise TypeError("it is an operator, whose name is namespace::name")
    if isinstance(target, type):
        raise TypeError("it is a class; make an instance in the module, and name that")
    if not callable(target) or hasattr(target, "arg_names"):
        raise TypeError(
            f"it is a {type(target).__name__}; name a Function, a Module, or a function of tensors"
        )
    return "function"


described: dict[str, Subject] = {}


def describe(name: str) -> Subject:
    described[name] = Subject(name)
    return described[name]


def call(name: str, values: list[Any]) -> list[Any]:
    return described[name](values)


def is_wildcard(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?[")


def matching(pattern: str) -> list[str]:
    is_strict = _imported.scope.is_command_line
    if not is_wildcard(pattern):
        try:
            _imported.subject(pattern)
        except ImportError:
            if is_strict:
                raise
            return []
        return [pattern]
    found = _imported.functions_matching(pattern)
    if is_strict and not found:
        known = _imported.functions()
        raise LookupError(
            "wildcards match the autograd.Functions that modules define, within what --import named, and "
            + (
                f"those are such as {known[0]}"
                if known
                else "there is none; name a function or a Module in full"
            )
        )
    return found
