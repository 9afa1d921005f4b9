"""The command line inside Python."""

import contextlib
import gc
import importlib
import importlib.util
import os
import signal
import sys
from pathlib import Path

import torch

from opvet._engine import engine


def import_module(encoded_name: bytes) -> None:
    """Does `--import`, which takes a module's name or a file's path."""
    name = os.fsdecode(encoded_name)
    # `python -m opvet` has the working folder on the path already, but the `opvet` script does not.
    sys.path.append(str(Path.cwd()))
    with contextlib.redirect_stdout(sys.stderr):
        if name.endswith(".py"):
            _import_file(Path(name).resolve())
        else:
            importlib.import_module(name)


def _import_file(path: Path) -> None:
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise ImportError("no such file")
    if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
        return
    module = importlib.util.module_from_spec(spec)
    sys.modules[f"{path.stem}_{id(module)}" if path.stem in sys.modules else path.stem] = module
    spec.loader.exec_module(module)


def _prepare_for_workers() -> None:
    # A worker forked after OpenMP's threads have started would hang.
    torch.set_num_threads(1)
    # PyTorch imports these on first use, which would take seconds in each new worker. They also define
    # operators, which must not count as those of an imported module.
    for name in ("torch._dynamo", "opvet._fake"):
        importlib.import_module(name)
    gc.freeze()


def main() -> int:
    arguments = sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if arguments and arguments[0] in ("check", "fuzz", "list", "init"):
        _prepare_for_workers()
    return engine.run_command_line([os.fsencode(argument) for argument in arguments])
