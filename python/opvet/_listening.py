"""Shows a recorder the calls of Python subjects, which pass no dispatcher."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch

from opvet import _imported, _named, _signature
from opvet._engine import engine


def _observe(recorder: "engine.Recorder", name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    try:
        recorder.observe(name, _named.described[name].values_of(args, kwargs))
    except (TypeError, KeyError, ValueError, OverflowError):
        recorder.skip()


def _listen_to_function(subject: _named.Subject, name: str, recorder: "engine.Recorder") -> Any:
    """`apply` is often bound to another name early, but each call looks `forward` up."""
    forward = subject.target.forward
    skipped = 1 if _signature.takes_context(subject.target) else 0

    @functools.wraps(forward)
    def listening_forward(*args: Any, **kwargs: Any) -> Any:
        # Grad mode is off in here, and the recorder would take that for the caller's.
        with torch.enable_grad():
            _observe(recorder, name, args[skipped:], kwargs)
        return forward(*args, **kwargs)

    return mock.patch.object(subject.target, "forward", staticmethod(listening_forward))


@contextlib.contextmanager
def _listen_to_plain(function: Callable[..., Any], name: str, recorder: "engine.Recorder") -> Iterator[None]:
    """Other modules may have imported it by name."""

    @functools.wraps(function)
    def listening_function(*args: Any, **kwargs: Any) -> Any:
        _observe(recorder, name, args, kwargs)
        return function(*args, **kwargs)

    places = [
        (vars(module), key)
        for module in list(sys.modules.values())
        for key, value in list(getattr(module, "__dict__", {}).items())
        if value is function
    ]
    for names, key in places:
        names[key] = listening_function
    try:
        yield
    finally:
        for names, key in places:
            names[key] = function


def _listen(name: str, recorder: "engine.Recorder") -> Any:
    subject = _named.describe(name)
    if _imported.is_function_class(subject.target):
        return _listen_to_function(subject, name, recorder)
    if isinstance(subject.target, torch.nn.Module):
        return subject.target.register_forward_pre_hook(
            lambda _, args, kwargs: _observe(recorder, name, args, kwargs), with_kwargs=True
        )
    return _listen_to_plain(subject.target, name, recorder)


@contextlib.contextmanager
def listening(patterns: Sequence[str], recorder: "engine.Recorder") -> Iterator[None]:
    """Listens to what the patterns name among the modules that have been imported."""
    names = {name for pattern in patterns if pattern.count(":") == 1 for name in _named.matching(pattern)}
    with contextlib.ExitStack() as listeners:
        for name in sorted(names):
            listeners.enter_context(_listen(name, recorder))
        yield
