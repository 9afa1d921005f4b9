"""What differs between the releases of PyTorch that the package supports. The build reads this file too."""

import re
import threading

import torch


def release_of(version: str) -> str:
    """`2.14` for 2.14.1+cu130. A prerelease has a C++ interface of its own, so it keeps its whole name."""
    public = version.partition("+")[0]
    final = re.fullmatch(r"(\d+\.\d+)(\.\d+)*(\.post\d+)?", public)
    return final[1] if final else public


def prepare_for_threads() -> None:
    """Makes it safe to enter FakeTensorMode on a thread that ends, as that of a check does.

    Without a GPU, the mode installs a stand-in for CUDA's device guard. In 2.11 that dies with the thread
    that installed it, and its next use is a segfault, so a thread that lasts must come first.
    """
    install = getattr(torch._C, "_ensureCUDADeviceGuardSet", None)
    if install is None or not torch.__version__.startswith("2.11."):
        return
    if threading.current_thread() is threading.main_thread():
        install()
        return
    installed = threading.Event()

    def hold() -> None:
        install()
        installed.set()
        threading.Event().wait()

    threading.Thread(target=hold, name="opvet device guard", daemon=True).start()
    installed.wait()
