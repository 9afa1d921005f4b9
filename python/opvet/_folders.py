"""Whose Python files lie where, so that blame can pick the operator author's frame.

Each list holds prefixes of file names. An earlier list overrides a later one.
"""

import importlib.util
import site
import sys
import sysconfig
from pathlib import Path


def _folders(package: str) -> list[str]:
    spec = importlib.util.find_spec(package)
    return [f"{folder}/" for folder in (spec.submodule_search_locations or [])] if spec else []


# The part of opvet that runs beneath an author's kernel.
WITHIN_KERNELS = [str(Path(__file__).with_name("_triton.py"))]

OPVET = [f"{Path(__file__).parent}/"]

# Where PyTorch itself is the author of an operator.
TORCH_OPERATORS = [
    folder + part
    for folder in _folders("torch")
    for part in ("_decomp/", "_meta_registrations.py", "_refs/", "functional.py", "nn/functional.py")
]

MACHINERY = _folders("torch") + _folders("numpy") + _folders("optree") + _folders("triton")

# These may lie within the standard library's folder.
PACKAGES = [f"{folder}/" for folder in site.getsitepackages([sys.prefix, sys.base_prefix])]

STANDARD_LIBRARY = [sysconfig.get_path("stdlib") + "/", "<frozen "]
