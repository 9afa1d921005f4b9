"""Runs the linters and the type checker; `./dev lint` sets up their environment."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from layers import upward_includes
from tidy import ROOT, run_tidy

TOOLS = Path(os.environ["OPVET_LINT_PREFIX"]) / "bin"


def project_files(named: list[str]) -> list[Path]:
    """The files that git tracks or would track, relative to the root."""
    paths = [str(Path(name).resolve()) for name in named]
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    listing = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return sorted({Path(name) for name in listing.split("\0") if (ROOT / name).is_file()})


def passes(command: list[str | Path], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def types_pass(files: list[Path]) -> bool:
    """Checks each folder of scripts, and each package, apart: their module names may coincide."""
    sources = [file for file in files if file.parts[0] != "tests"]
    cache = Path(os.environ["OPVET_CACHE"]) / "mypy"
    mypy: list[str | Path] = [sys.executable, "-m", "mypy", "--config-file", "mypy.ini", "--cache-dir", cache]
    folders = sorted({file.parent for file in sources})
    results = [passes(mypy, [file for file in sources if file.parent == folder]) for folder in folders]
    return all(results)


def layers_hold(files: list[Path]) -> bool:
    messages = [message for file in files for message in upward_includes(file, (ROOT / file).read_text())]
    print(*messages, sep="\n", end="\n" if messages else "")
    return not messages


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat first")
    parser.add_argument("files", nargs="*", help="files or folders; the default is all")
    options = parser.parse_args()
    files = project_files(options.files)
    cpp = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    shell = [file for file in files if file.suffix == ".sh" or file.name == "dev" or file.parts[0] == ".ci"]
    workflows = [file for file in files if str(file.parent) in (".github/workflows", "cli/templates")]
    if options.fix:
        passes([TOOLS / "clang-format", "-i"], cpp)
        passes([TOOLS / "ruff", "check", "--quiet", "--fix-only"], python)
        passes([TOOLS / "ruff", "format", "--quiet"], python)
    results = {
        "clang-format": passes([TOOLS / "clang-format", "--dry-run", "--Werror"], cpp),
        "ruff check": passes([TOOLS / "ruff", "check", "--quiet"], python),
        "ruff format": passes([TOOLS / "ruff", "format", "--quiet", "--check"], python),
        "shellcheck": passes([TOOLS / "shellcheck"], shell),
        "actionlint": passes([TOOLS / "actionlint"], workflows),
        "layers": layers_hold(cpp),
        "mypy": types_pass(python),
        "clang-tidy": run_tidy(TOOLS, [file for file in cpp if file.suffix == ".cpp"]),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"lint: {', '.join(failed)} failed" if failed else f"lint: {len(files)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
