"""The build backend: scikit-build-core, made to work under `--no-build-isolation` in a plain environment.

That flag is needed to see the user's PyTorch, but it also keeps pip from fetching the backend.
"""

import atexit
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

REQUIREMENT = "scikit-build-core>=0.11"
DEBIAN_PACKAGES = Path(__file__).parents[2] / "cmake" / "debian-packages.txt"


def _fetch_backend() -> None:
    """Into a temporary folder, as an isolated build would, so that the environment stays as it is."""
    folder = tempfile.mkdtemp(prefix="opvet-backend-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, REQUIREMENT]
    if subprocess.run(command, check=False).returncode != 0:
        sys.exit(f"opvet: the build lacks scikit-build-core. Install it with:\n  pip install '{REQUIREMENT}'")
    sys.path.insert(0, folder)


def _require_programs() -> None:
    wanted = {"CMake": "cmake", "a C++ compiler": os.environ.get("CXX", "c++").partition(" ")[0]}
    if missing := [name for name, program in wanted.items() if not shutil.which(program)]:
        sys.exit(
            f"opvet: the build lacks {' and '.join(missing)}. On Debian and Ubuntu:\n"
            f"  sudo apt install {DEBIAN_PACKAGES.read_text().strip()}"
        )


def __getattr__(hook: str) -> Any:
    if hook.startswith("_"):
        raise AttributeError(hook)
    if hook in ("build_wheel", "build_editable"):
        _require_programs()
    if importlib.util.find_spec("scikit_build_core") is None:
        _fetch_backend()
    return getattr(importlib.import_module("scikit_build_core.build"), hook)
