"""Import this first: it skips the test file where the Python package is not built."""

import os
import sys

import pytest
from conftest import BUILD

PACKAGES = BUILD / "python"
if not list(PACKAGES.glob("opvet/_opvet*.so")):
    pytest.skip("the Python package needs PyTorch 2.13 or later, and was not built", allow_module_level=True)

sys.path.insert(0, str(PACKAGES))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGES), os.environ.get("PYTHONPATH")]))
COMMAND = (sys.executable, "-m", "opvet")
