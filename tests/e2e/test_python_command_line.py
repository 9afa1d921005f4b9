"""`python -m opvet`. Each process imports PyTorch, so one run serves most of these tests."""

import os
import re
import sys

import pytest
from conftest import ROOT, Program, call, tensor
from python_door import COMMAND

# isort: split
import opvet
import torch
from opvet._releases import release_of

SOURCE = ROOT / "tests" / "libraries" / "python_ops.py"
FAKED = ["positives", "positives_wrong_dtype", "positives_wrong_rank"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    names = ["sound", "reads", "refuses", "crashes", "square", *FAKED]
    calls = [call(f"py::{name}", tensor([1, -2, 3])) for name in names]
    program = Program(tmp_path_factory.mktemp("run"), COMMAND)
    return program.check(
        "--import", SOURCE, "--select", "composite,dtype/meta,meta", "--jobs", 1, calls=calls
    )


def test_the_report_names_its_host_and_keeps_a_modules_output_out(result):
    assert (result.status, result.report["environment"]["host"]) == (1, "python")
    assert result.operators["py::sound"]["status"] == "pass"
    assert result.err == "importing\n"


@pytest.mark.parametrize(
    ("name", "rule"),
    [("reads", "composite/item"), ("square", "composite/data"), ("crashes", "runtime/crash")],
)
def test_blame_names_the_python_line(result, name, rule):
    (location,) = [f["location"] for f in result.findings if (f["op"], f["rule"]) == (f"py::{name}", rule)]
    assert location["file"] == str(SOURCE)
    assert SOURCE.read_text().splitlines()[location["line"] - 1].endswith(f"# {name}")


def test_a_hang_names_its_python_line(tmp_path):
    calls = [call("py::hangs", tensor([1]))]
    (finding,) = Program(tmp_path, COMMAND).check("--import", SOURCE, "--timeout", 2, calls=calls).findings
    assert finding["rule"] == "runtime/timeout"
    assert SOURCE.read_text().splitlines()[finding["location"]["line"] - 1].endswith("# hangs")


def test_a_python_exception_keeps_its_text(result):
    assert "ValueError: the kernel's own words" in result.operators["py::refuses"]["reason"]


def test_a_fake_kernel_with_a_data_dependent_shape_is_checked_for_dtype_and_rank(result):
    assert [result.rules(f"py::{name}", "error") for name in FAKED] == [set(), {"dtype/meta"}, {"meta/shape"}]
    assert "meta/missing" not in result.rules("py::positives")


def test_every_operator_that_an_import_defines_is_listed_however_it_was_made(tmp_path):
    out = Program(tmp_path, COMMAND)("list", "--import", SOURCE).out
    names = [line.partition("(")[0] for line in out.splitlines() if "::" in line and not line.startswith(" ")]
    assert "py::old_style" in names
    assert [name for name in names if not name.startswith("py::")] == ["quantization::ours"]


def test_a_module_that_fails_to_import_is_named_with_its_line(tmp_path):
    (tmp_path / "broken.py").write_text("\nraise KeyError('lost')\n")
    result = Program(tmp_path, COMMAND)("list", "--import", "broken")
    assert (result.status, result.err) == (2, "error: broken.py:2: cannot import broken: KeyError: 'lost'\n")


def test_a_source_folder_that_hides_the_installed_package_is_named(tmp_path):
    for folder in ("project", "site"):
        (tmp_path / folder / "flat").mkdir(parents=True)
        (tmp_path / folder / "flat" / "__init__.py").write_text("import flat.compiled\n")
    (tmp_path / "site" / "flat" / "compiled.py").write_text(SOURCE.read_text())
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    environment = {**os.environ, "PYTHONPATH": path}
    hidden = Program(tmp_path / "project", COMMAND)("list", "--import", "flat", env=environment)
    assert hidden.status == 2
    assert "the folder flat/ here hides the installed package" in hidden.err
    assert "py::sound" in Program(tmp_path, COMMAND)("list", "--import", "flat", env=environment).out


def test_init_writes_a_job_for_this_opvet_python_and_pytorch(tmp_path):
    result = Program(tmp_path, COMMAND)("init", "--import", SOURCE, "py::sound")
    assert "OPVET_WHEELS" in result.out
    workflow = (tmp_path / ".github" / "workflows" / "opvet.yml").read_text()
    assert f'python-version: "{sys.version_info.major}.{sys.version_info.minor}"' in workflow
    assert f'OPVET_VERSION: "{opvet.__version__}"' in workflow
    assert (
        re.search(r'TORCH_VERSION: "(.+)"', workflow)[1] == re.match(r"\d+\.\d+\.\d+", torch.__version__)[0]
    )
    assert "actions: read" in workflow
    assert not re.search(r"@[A-Z_]+@|vars\.|continue-on-error", workflow)


@pytest.mark.parametrize("version", ["2.3.1+cu121", "{release}.0a0+git1234567"])
def test_another_release_of_pytorch_is_refused_with_the_supported_ones(tmp_path, version):
    release = release_of(torch.__version__)
    version = version.format(release=release)
    (tmp_path / "torch.py").write_text(f"__version__ = {version!r}\n")
    result = Program(tmp_path, COMMAND)("--version")
    assert result.status == 2
    assert result.err.startswith(f"error: this is PyTorch {version}, but this opvet supports ")
    assert release in result.err.partition("supports")[2]
    assert "--no-build-isolation" in result.err


def test_recording_with_another_release_of_pytorch_is_a_usage_error(tmp_path):
    (tmp_path / "torch.py").write_text("__version__ = '2.3.1'\n")
    result = Program(tmp_path, (sys.executable, "-m", "pytest"))("--opvet-record=calls.jsonl")
    assert result.status == pytest.ExitCode.USAGE_ERROR
    assert "--opvet-record: this is PyTorch 2.3.1" in result.err


def test_an_engine_serves_every_patch_and_build_of_its_release():
    assert {release_of(version) for version in ("2.14.0", "2.14.1+cu130", "2.14.1.post100")} == {"2.14"}
    assert release_of("2.17.0.dev20261201+cpu") == "2.17.0.dev20261201"


def test_a_worker_leaves_no_file_of_openmps_that_could_kill_a_later_one(tmp_path):
    (tmp_path / "probe.py").write_text(
        "import glob, os\n"
        "def files(x):\n"
        "    assert not glob.glob(f'/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_*')\n"
        "    return x + 1\n"
    )
    result = Program(tmp_path, COMMAND).check(
        "--import", "probe", "--select", "schema", calls=[call("probe:files", tensor([1.0]))]
    )
    assert result.operators["probe:files"]["status"] == "pass"
