"""Loads the extension module, after the PyTorch whose libraries it needs."""

import torch

_REMEDY = "build opvet again with `pip install --no-build-isolation`"

try:
    from opvet import _opvet as engine
except ImportError as error:
    raise ImportError(f"opvet does not load with PyTorch {torch.__version__} ({error}); {_REMEDY}") from error

if engine.TORCH_VERSION.split(".")[:2] != torch.__version__.split(".")[:2]:
    raise ImportError(
        f"opvet was built for PyTorch {engine.TORCH_VERSION}, but this is {torch.__version__}; {_REMEDY}"
    )

__version__ = engine.VERSION

__all__ = ["__version__", "engine"]
