"""Import this first. It finds the build's Python package or else an installed one, or skips the test file."""

import importlib.util
import os
import sys

import pytest
from conftest import BUILD

PACKAGES = BUILD / "python"
if list(PACKAGES.glob("opvet/_engines/*/_opvet*.so")):
    sys.path.insert(0, str(PACKAGES))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGES), os.environ.get("PYTHONPATH")]))
elif importlib.util.find_spec("opvet") is None:
    pytest.skip("the Python package is neither built nor installed", allow_module_level=True)

COMMAND = (sys.executable, "-m", "opvet")


def with_triton():
    """The environment of a program that needs Triton, which `./dev test` keeps in a folder of its own."""
    folder = os.environ.get("OPVET_TRITON")
    if not folder and importlib.util.find_spec("triton") is None:
        pytest.skip("Triton is not installed")
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))}
