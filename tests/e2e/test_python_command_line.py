"""`python -m opvet`. Each process imports PyTorch, so one run serves most of these tests."""

import pytest
from conftest import ROOT, Program, call, tensor
from python_door import COMMAND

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


def test_a_module_that_fails_to_import_is_named_with_its_line(tmp_path):
    (tmp_path / "broken.py").write_text("\nraise KeyError('lost')\n")
    result = Program(tmp_path, COMMAND)("list", "--import", "broken")
    assert (result.status, result.err) == (2, "error: broken.py:2: cannot import broken: KeyError: 'lost'\n")
