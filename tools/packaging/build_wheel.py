"""Builds one manylinux wheel with an engine for each named release of PyPI's torch. `./dev wheel` starts it.

Each engine is an ordinary build from source. They take turns in one build folder, so that the layers without
libtorch are compiled once.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["OPVET_CACHE"])
TOOLCHAIN = Path(os.environ["OPVET_WHEEL_PREFIX"])
OLD_LIBSTDCXX = Path(os.environ["OPVET_LIBSTDCXX_PREFIX"]) / "lib" / "libstdc++.so.6"
BUILD = ROOT / "build" / f"{TOOLCHAIN.name}-{sys.implementation.cache_tag}"
COMPILER = TOOLCHAIN / "bin" / "x86_64-conda-linux-gnu-g++"

NEEDED_OF_TORCH = re.compile(r"torch/(include/|share/cmake/|lib/lib(c10|torch|torch_cpu|torch_python)\.so)")
# The toolchain's packages whose code ends up in the wheel.
BUNDLED = [
    "bzip2",
    "cli11",
    "elfutils",
    "fmt",
    "libiconv",
    "liblzma",
    "nlohmann_json",
    "tomlplusplus",
    "zstd",
]


def run_module(*arguments: str | Path) -> None:
    # In the checkout, the folder `build` could pass for the module.
    subprocess.run([sys.executable, "-m", *arguments], cwd=CACHE, check=True)


def torch_folder(release: str) -> Path:
    """The headers and libraries of the release's last patch, unpacked on first use."""
    folder = CACHE / "torch" / release
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            run_module("pip", "download", "--quiet", "--no-deps", "--dest", scratch, f"torch=={release}.*")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wheel.extractall(scratch, [name for name in wheel.namelist() if NEEDED_OF_TORCH.match(name)])
            Path(scratch, "torch").rename(folder)
    return folder


def linker_flags() -> str:
    """The wheel may ask a system only for GCC 7's libstdc++. What is newer is linked in, and hidden."""
    folder = BUILD / "libstdcxx"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "libstdc++.so").write_text(f'INPUT("{OLD_LIBSTDCXX}" -l:libstdc++.a)\n')
    return f"-L{folder} -Wl,--exclude-libs,libstdc++.a"


def build_engine(release: str, torch: Path, folder: Path) -> Path:
    """A wheel with that engine alone."""
    # ccache takes a precompiled header that is there for an input of its own compilation, and then stores
    # nothing that a later run could use.
    for header in BUILD.rglob("*.gch"):
        if header.parent.name != "opvet_plain_headers.dir":
            header.unlink()
    flags = linker_flags()
    definitions = {
        "OPVET_RELEASE": release,
        "Torch_DIR": torch / "share" / "cmake" / "Torch",
        "OPVET_FMT": TOOLCHAIN / "include",
        "CMAKE_PREFIX_PATH": TOOLCHAIN,
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        # Debian's Python.h includes a header from there.
        "CMAKE_CXX_FLAGS": "-idirafter /usr/include",
        "CMAKE_SHARED_LINKER_FLAGS": flags,
        "CMAKE_MODULE_LINKER_FLAGS": flags,
    }
    settings = [f"-Ccmake.define.{name}={value}" for name, value in definitions.items()]
    options = ["--wheel", "--no-isolation", "--skip-dependency-check", f"-Cbuild-dir={BUILD}", *settings]
    run_module("build", *options, "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def add_licences(folder: Path) -> None:
    for package in BUNDLED:
        record = json.loads(next((TOOLCHAIN / "conda-meta").glob(f"{package}-[0-9]*.json")).read_text())
        shutil.copytree(Path(record["extracted_package_dir"], "info", "licenses"), folder / package)


def build(releases: list[str], scratch: Path) -> None:
    torches = {release: torch_folder(release) for release in releases}
    merged = scratch / "merged"
    for release, torch in torches.items():
        with zipfile.ZipFile(build_engine(release, torch, scratch / release)) as wheel:
            wheel.extractall(merged)
    add_licences(next(merged.glob("*.dist-info")) / "licenses")
    run_module("wheel", "pack", "--dest-dir", scratch, merged)
    policy = ["--plat", "manylinux_2_28_x86_64", "--only-plat", "--exclude=libtorch*", "--exclude=libc10*"]
    run_module("auditwheel", "repair", *policy, "--wheel-dir", ROOT / "dist", *scratch.glob("*.whl"))


def release_name(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is no release of PyTorch, such as 2.15")
    return text


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev wheel", description=__doc__)
    supported = (ROOT / "environments" / "wheel-releases.txt").read_text().split()
    parser.add_argument("releases", nargs="*", type=release_name, default=supported, metavar="RELEASE")
    releases = parser.parse_args().releases
    os.environ["CXX"] = str(COMPILER)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            build(releases, Path(scratch))
    except subprocess.CalledProcessError as error:
        print(f"dev: no wheel was written, because {error.cmd[2]} failed", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
