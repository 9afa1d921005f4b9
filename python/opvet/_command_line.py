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

from opvet import _interpreting
from opvet._engine import engine
from opvet._imported import scope

_until_exit = contextlib.ExitStack()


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
    _interpreting.lend_kernels()


def _import_by_name(name: str) -> None:
    try:
        scope.roots[name] = importlib.import_module(name)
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
        scope.roots[path.stem] = sys.modules[path.stem]
        return
    module = scope.roots[path.stem] = importlib.util.module_from_spec(spec)
    sys.modules[f"{path.stem}_{id(module)}" if path.stem in sys.modules else path.stem] = module
    spec.loader.exec_module(module)


def prepare(triton_interpreter: bool, seed: int) -> None:
    """Comes before the imports, and before any worker is forked."""
    scope.is_command_line = True
    # Otherwise `torch.cuda.is_available()` starts the driver, and no worker could.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    if triton_interpreter:
        if importlib.util.find_spec("triton") is None or importlib.util.find_spec("numpy") is None:
            raise ImportError("--triton-interpreter needs Triton and NumPy: pip install triton numpy")
        os.environ["TRITON_INTERPRET"] = "1"
    # A worker forked after OpenMP's threads have started would hang.
    torch.set_num_threads(1)
    # PyTorch imports these on first use, which would take seconds in each new worker. They also define
    # operators, which must not count as those of an imported module.
    for name in ("torch._dynamo", "opvet._tracing", "opvet._decompositions", "opvet._references"):
        importlib.import_module(name)
    if triton_interpreter:
        _until_exit.enter_context(_interpreting.interpreting())
    # A Module that an import makes then has the same parameters in every run.
    torch.default_generator.manual_seed(seed)
    gc.freeze()


def main() -> int:
    arguments = sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    status = engine.run_command_line([os.fsencode(argument) for argument in arguments])
    # Triton's bindings report what is still frozen at exit as leaks.
    gc.unfreeze()
    return status
