"""Loading libraries that need Python, or another libtorch."""

import os
import subprocess
import sys

import pytest

NEEDS_PYTHON = 'extern "C" char PyType_Type; char* kept = &PyType_Type;'
OLD_TORCH = "namespace torch { struct Library { void gone(); }; } void f(torch::Library& m) { m.gone(); }"


@pytest.fixture
def build(tmp_path):
    def compile_library(source, *flags):
        command = [
            os.environ.get("CXX", "c++"),
            "-shared",
            "-fPIC",
            *flags,
            "-xc++",
            "-",
            "-o",
            tmp_path / "lib.so",
        ]
        subprocess.run(command, input=source, text=True, check=True)
        return tmp_path / "lib.so"

    return compile_library


def test_libpython_is_loaded_first_for_a_library_that_refers_to_it(opvet, build):
    result = opvet("list", "aten::sin", "--load", build(NEEDS_PYTHON), env={"CONDA_PREFIX": sys.prefix})
    assert (result.status, result.err) == (0, "")


def test_without_a_libpython_the_message_says_what_to_do(opvet, build):
    result = opvet("list", "--load", build(NEEDS_PYTHON), env={"OPVET_LIBPYTHON": "absent.so"})
    assert result.status == 2
    assert "PyType_Type" in result.err
    assert "run `python -m opvet` instead, or set OPVET_LIBPYTHON" in result.err


def test_a_symbol_that_libtorch_lacks_means_another_libtorch(opvet, build):
    result = opvet("list", "--load", build(OLD_TORCH))
    assert result.status == 2
    assert "built for another libtorch (it needs torch::Library::gone())" in result.err


def test_a_library_that_points_at_another_release_is_refused_before_it_loads(opvet, build, tmp_path):
    (tmp_path / "torch/lib").mkdir(parents=True)
    (tmp_path / "torch/lib/libtorch_cpu.so").touch()
    (tmp_path / "torch/share/cmake/Torch").mkdir(parents=True)
    (tmp_path / "torch/share/cmake/Torch/TorchConfigVersion.cmake").write_text(
        'set(PACKAGE_VERSION "1.13.1")\n'
    )
    # A conda compiler would put its own environment first on the search path.
    (tmp_path / "plain.specs").write_text("*link:\n-shared -rpath $ORIGIN/torch/lib\n\n")
    result = opvet("list", "--load", build(OLD_TORCH, f"-specs={tmp_path / 'plain.specs'}"))
    assert "it was built for libtorch 1.13.1" in result.err


def test_a_symbol_of_the_librarys_own_is_not_blamed_on_libtorch(opvet, build):
    result = opvet("list", "--load", build("namespace at { struct T; } void g(at::T*); void f() { g(0); }"))
    assert "undefined symbol" in result.err
    assert "another libtorch" not in result.err


def test_a_truncated_library_is_refused(opvet, build):
    library = build("int f() { return 1; }")
    library.write_bytes(library.read_bytes()[:1000])
    assert "the file is truncated" in opvet("list", "--load", library).err
