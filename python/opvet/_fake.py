"""FakeTensorMode, for the fake kernels that the Meta key cannot run."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

_LOG = logging.getLogger(FakeTensorMode.__module__)


@contextlib.contextmanager
def faking() -> Iterator[Callable[[torch.Tensor], torch.Tensor]]:
    """Turns the mode on, and gives the function that makes a real tensor's fake."""
    # A fallback would run the real kernel, and so compare it with itself.
    mode = FakeTensorMode(shape_env=ShapeEnv(), allow_fallback_kernels=False, allow_non_fake_inputs=True)
    # The mode logs a traceback for each call that it rejects.
    was_disabled, _LOG.disabled = _LOG.disabled, True
    try:
        with mode:
            yield functools.partial(mode.from_tensor, static_shapes=True)
    finally:
        _LOG.disabled = was_disabled
