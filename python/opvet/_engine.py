"""Loads the engine that was built for this release of PyTorch, after the PyTorch whose libraries it needs."""

import re
from pathlib import Path

import torch

import opvet
from opvet._releases import release_of

_ENGINES = Path(__file__).parent / "_engines"
_BUILD = (
    "build opvet for it: `pip install --no-build-isolation --force-reinstall --no-deps git+<opvet's URL>`"
)


def _releases() -> list[str]:
    names = {module.parent.name for module in _ENGINES.glob("*/_opvet*.so")}
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


if release_of(torch.__version__) not in _releases():
    raise ImportError(
        f"this is PyTorch {torch.__version__}, but this opvet supports {', '.join(_releases()) or 'none'}. "
        f"Install one of those, or keep your PyTorch and {_BUILD}",
        name="opvet",
    )

opvet.__path__.append(str(_ENGINES / release_of(torch.__version__)))
try:
    from opvet import _opvet as engine
except ImportError as error:
    raise ImportError(
        f"opvet does not load with this build of PyTorch {torch.__version__} ({error}); {_BUILD}",
        name="opvet",
    ) from error

__version__ = engine.VERSION

__all__ = ["__version__", "engine"]
