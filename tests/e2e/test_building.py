"""What a build says when something is missing. .ci/extended runs the builds that succeed."""

import shutil
import sys

from conftest import ROOT, Program

PACKAGES = (ROOT / "cmake" / "debian-packages.txt").read_text().strip()


def folder_with(folder, *programs):
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    return str(folder)


def test_without_conda_dev_says_how_to_get_it_or_to_use_pip(tmp_path):
    path = folder_with(tmp_path, "bash", "cat", "cut", "dirname", "sha256sum")
    result = Program(tmp_path, (ROOT / "dev",))("demo", env={"PATH": path, "HOME": str(tmp_path)})
    assert result.status == 2
    assert "micromamba-installation" in result.err
    assert "pip install --no-build-isolation ." in result.err


def test_without_a_compiler_pip_names_the_command_that_the_manual_gives(tmp_path):
    environment = {"PATH": folder_with(tmp_path, "cmake"), "PYTHONPATH": str(ROOT / "tools" / "packaging")}
    result = Program(tmp_path, (sys.executable,))("-c", "from backend import build_wheel", env=environment)
    assert result.status == 1
    assert "lacks a C++ compiler." in result.err
    assert f"sudo apt install {PACKAGES}\n" in result.err
    assert f"sudo apt install {PACKAGES}\n" in (ROOT / "docs" / "installing.md").read_text()


def test_cmake_names_each_missing_library_and_the_command_that_installs_it(tmp_path):
    result = Program(tmp_path, ("cmake",))(
        "-S", ROOT, "-G", "Ninja", "-DOPVET_CLI11=OFF", "-DOPVET_LIBDW=OFF"
    )
    assert result.status == 1
    assert "lacks CLI11, libdw." in result.err
    assert f"sudo apt install {PACKAGES}\n" in result.err
