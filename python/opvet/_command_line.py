"""The command line inside Python."""

import contextlib
import gc
import importlib
import importlib.util
import os
import signal
import sys
from importlib.machinery import PathFinder
from pathlib import Path

import torch

from opvet._engine import engine
from opvet._references import imported


def import_module(encoded_name: bytes) -> None:
    """Does `--import`, which takes a module's name or a file's path."""
    name = os.fsdecode(encoded_name)
    # `python -m opvet` has the working folder on the path already, but the `opvet` script does not.
    sys.path.append(str(Path.cwd()))
    with contextlib.redirect_stdout(sys.stderr):
        if name.endswith(".py"):
            _import_file(Path(name).resolve())
        else:
            _import_by_name(name)


def _import_by_name(name: str) -> None:
    try:
        imported[name] = importlib.import_module(name)
    except Exception as error:
        package = name.partition(".")[0]
        here = Path.cwd()
        elsewhere = [folder for folder in sys.path if Path(folder).resolve() != here]
        first = PathFinder.find_spec(package)
        installed = PathFinder.find_spec(package, elsewhere)
        if first is None or installed is None or first.origin == installed.origin:
            raise
        raise ImportError(
            f"{error}; the folder {package}/ here hides the installed package, so run `opvet` "
            "or `python -P -m opvet`"
        ) from error


def _import_file(path: Path) -> None:
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise ImportError("no such file")
    if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
        imported[path.stem] = sys.modules[path.stem]
        return
    module = imported[path.stem] = importlib.util.module_from_spec(spec)
    sys.modules[f"{path.stem}_{id(module)}" if path.stem in sys.modules else path.stem] = module
    spec.loader.exec_module(module)


def _prepare_for_workers() -> None:
    # A worker forked after OpenMP's threads have started would hang.
    torch.set_num_threads(1)
    # PyTorch imports these on first use, which would take seconds in each new worker. They also define
    # operators, which must not count as those of an imported module.
    for name in ("torch._dynamo", "opvet._tracing", "opvet._decompositions"):
        importlib.import_module(name)
    gc.freeze()


def main() -> int:
    arguments = sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if arguments and arguments[0] in ("check", "fuzz", "list", "init"):
        _prepare_for_workers()
    status = engine.run_command_line([os.fsencode(argument) for argument in arguments])
    # Triton's bindings report what is still frozen at exit as leaks.
    gc.unfreeze()
    return status
