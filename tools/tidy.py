"""clang-tidy, made quick by precompiled headers and by remembering what was clean.

A file is checked again only if it, a project header that it includes, the configuration or an environment
changed. Headers are checked through the sources that include them.
"""

import functools
import hashlib
import os
import re
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PREFIX = Path(os.environ["CONDA_PREFIX"])
CACHE = Path(os.environ["OPVET_CACHE"]) / "tidy"
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
SEARCHED = [ROOT, ROOT / "assertions" / "include"]

COMMON = ["algorithm", "complex", "filesystem", "functional", "map", "vector", "fmt/format.h", "fmt/ranges.h"]
PRECOMPILED = {
    "plain": [*COMMON, "nlohmann/json.hpp"],
    "torch": [
        *COMMON,
        "ATen/core/Tensor.h",
        "ATen/core/dispatch/Dispatcher.h",
        "torch/csrc/autograd/autograd.h",
    ],
}


@functools.cache
def flags() -> list[str]:
    """Those that make clang see the headers that the build's GCC sees."""
    system = [PREFIX / "include", PREFIX / "include/torch/csrc/api/include", sysconfig.get_path("include")]
    return [
        "-std=c++20",
        "--target=x86_64-conda-linux-gnu",
        "--no-default-config",
        f"--gcc-install-dir={max((PREFIX / 'lib/gcc/x86_64-conda-linux-gnu').iterdir())}",
        f"--sysroot={PREFIX / 'x86_64-conda-linux-gnu/sysroot'}",
        *(f"-isystem{folder}" for folder in system),
    ]


@functools.cache
def includes(file: Path) -> list[Path | str]:
    """The project's headers as paths, and the others as written."""
    names = INCLUDE.findall(file.read_text())
    found = [
        [folder / name for folder in (*SEARCHED, file.parent) if (folder / name).is_file()] for name in names
    ]
    return [paths[0] if paths else name for name, paths in zip(names, found, strict=True)]


def closure(file: Path) -> list[Path | str]:
    seen: list[Path | str] = [file]
    for item in seen:
        if isinstance(item, Path):
            seen.extend(included for included in includes(item) if included not in seen)
    return seen


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def precompile(tools: Path, kind: str) -> Path:
    text = "".join(f"#include <{name}>\n" for name in PRECOMPILED[kind])
    header = CACHE / f"{digest(str(tools), text, *flags())}.h"
    compiled = header.with_suffix(".pch")
    if not compiled.exists():
        header.write_text(text)
        partial = header.with_suffix(f".{os.getpid()}")
        options = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header"]
        subprocess.run([tools / "clang++", *flags(), *options, header, "-o", partial], check=True)
        partial.replace(compiled)
    return compiled


def header_kind(file: Path) -> str:
    uses_torch = any(str(item).startswith(("ATen/", "c10/", "torch/")) for item in closure(file))
    return "torch" if uses_torch else "plain"


def stamp(tools: Path, file: Path) -> Path:
    contents = [item.read_text() for item in closure(file) if isinstance(item, Path)]
    return CACHE / digest(str(tools), (ROOT / ".clang-tidy").read_text(), *flags(), *contents)


def run_tidy(tools: Path, files: list[Path]) -> bool:
    CACHE.mkdir(parents=True, exist_ok=True)
    stale = [ROOT / file for file in files if not stamp(tools, ROOT / file).exists()]
    compiled = {kind: precompile(tools, kind) for kind in {header_kind(file) for file in stale}}

    def check(file: Path) -> bool:
        clean = stamp(tools, file)
        compiler = [
            *flags(),
            *(f"-I{folder}" for folder in SEARCHED),
            "-include-pch",
            compiled[header_kind(file)],
        ]
        command = [str(part) for part in (tools / "clang-tidy", "--quiet", file, "--", *compiler)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            clean.touch()
        else:
            print(done.stdout or done.stderr, end="", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(int(os.environ.get("OPVET_BUILD_JOBS") or len(os.sched_getaffinity(0)))) as pool:
        return all(list(pool.map(check, stale)))
