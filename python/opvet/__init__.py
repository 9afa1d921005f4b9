"""A verifier for PyTorch operators.

PyTorch is imported on first use, because pytest loads this package's plugin in every run.
"""

import importlib
from typing import TYPE_CHECKING

from opvet._report import CheckFailed, Finding, Outcome, Report

__all__ = ["CheckFailed", "Finding", "Outcome", "Recording", "Report", "check", "record"]

if TYPE_CHECKING:
    from opvet._check import check
    from opvet._engine import __version__ as __version__
    from opvet._recording import Recording, record
else:
    _LAZY = {"check": "_check", "record": "_recording", "Recording": "_recording", "__version__": "_engine"}

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'opvet' has no attribute {name!r}")
        # This comes first, to refuse an unsupported PyTorch before its private modules are missed.
        importlib.import_module("opvet._engine")
        globals()[name] = getattr(importlib.import_module(f"opvet.{_LAZY[name]}"), name)
        return globals()[name]
