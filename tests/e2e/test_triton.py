"""Triton kernels without a GPU."""

import subprocess
import sys

import pytest
from conftest import ROOT, Program, call, tensor
from python_door import COMMAND as PYTHON
from python_door import with_triton

KERNELS = ROOT / "tests/libraries/triton_kernels.py"
SPEC = """
[[operator]]
name = "triton_kernels:GatedOk"
reference = "triton_kernels:gated_reference"

[[operator]]
name = ["triton_kernels:*", "kernels::*"]
brief = true
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("triton"), PYTHON)
    (program.folder / "spec.toml").write_text(SPEC)
    return program


@pytest.fixture(scope="module")
def result(program):
    outputs = ["--junit", "junit.xml", "--sarif", "report.sarif", "--html", "report.html"]
    patterns = ["triton_kernels:*", "kernels::*"]
    return program.check(
        "--triton-interpreter",
        "--import",
        KERNELS,
        "--spec",
        "spec.toml",
        *patterns,
        *outputs,
        env=with_triton(),
    )


def errors_of(result, name):
    return [found for found in result.findings if found["op"] == name and found["severity"] == "error"]


@pytest.mark.parametrize(
    "name", ["triton_kernels:DoubledOk", "triton_kernels:GatedOk", "kernels::doubled_ok"]
)
def test_a_sound_kernel_passes_with_its_gradient_compared(result, name):
    assert [
        found["message"] for found in result.findings if found["op"] == name and found["severity"] != "note"
    ] == []
    assert result.operators[name]["status"] == "pass"
    assert result.operators[name]["checks"]["gradient"]["status"] == "pass"


def test_an_autotuned_kernel_that_calls_libdevice_is_compared_with_its_reference(result):
    assert result.operators["triton_kernels:GatedOk"]["checks"]["reference"]["status"] == "pass"


@pytest.mark.parametrize(
    ("name", "words", "line"),
    [
        (
            "triton_kernels:StoresWithoutMask",
            "writes outside y_ptr in scale_kernel",
            "tl.store(y_ptr + at, y)",
        ),
        ("triton_kernels:BackwardStoresWithoutMask", "writes outside y_ptr", "tl.store(y_ptr + at, y)"),
        ("kernels::no_mask", "writes outside y_ptr", "tl.store(y_ptr + at, y)"),
        ("triton_kernels:LoadsOneTooMany", "reads outside x_ptr", "x = tl.load("),
    ],
)
def test_an_overrun_is_one_error_that_names_the_tensor_and_the_line(result, name, words, line):
    (error,) = errors_of(result, name)
    assert error["rule"] == "layout/bounds"
    assert words in error["message"]
    assert line in KERNELS.read_text().splitlines()[error["location"]["line"] - 1]


def test_a_backward_that_stores_into_its_gradient_is_found(result):
    (error,) = errors_of(result, "triton_kernels:OverwritesGradient")
    assert (error["rule"], error["concerns"]) == ("autograd/mutation", "grad of output 0")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("UsesAssembly", "Triton's interpreter fails in scale_kernel"),
        ("UsesBfloat16", "Triton's interpreter does not compute in bfloat16"),
        ("CountsProcessors", "it needs a GPU"),
    ],
)
def test_what_the_interpreter_cannot_run_is_unchecked_for_that_reason(result, name, words):
    subject = result.operators[f"triton_kernels:{name}"]
    assert (subject["status"], result.rules(subject["op"])) == ("unchecked", set())
    assert words in subject["reason"]


def test_a_fault_within_a_kernel_is_placed_at_its_launch(result):
    (finding,) = (
        one
        for one in result.findings
        if one["rule"] == "autograd/mutation" and one["concerns"].startswith("grad")
    )
    assert "[" in KERNELS.read_text().splitlines()[finding["location"]["line"] - 1].partition("](")[0]


def test_every_report_says_whose_verdict_it_is(result, program):
    assert result.report["environment"]["triton_interpreter"] is True
    for text in (
        result.out,
        *((program.folder / name).read_text() for name in ("junit.xml", "report.sarif", "report.html")),
    ):
        assert "Triton kernels ran on CPU" in text


def test_without_the_flag_a_few_calls_lead_to_the_advice(program):
    result = program.check(
        "--import",
        KERNELS,
        "triton_kernels:DoubledOk",
        "triton_kernels:GatedOk",
        "kernels::*",
        env=with_triton(),
    )
    assert result.findings == []
    assert len(result.operators) == 4
    for subject in result.operators.values():
        assert "--triton-interpreter" in subject["reason"]
        assert "guessed calls" not in subject["reason"]


def test_a_given_call_in_bfloat16_is_not_executed_and_is_no_fault(program):
    calls = [call("triton_kernels:DoubledOk", tensor([1, 2], "bfloat16"))]
    result = program.check("--triton-interpreter", "--import", KERNELS, calls=calls, env=with_triton())
    assert result.findings == []
    assert "does not compute in bfloat16" in result.operators["triton_kernels:DoubledOk"]["reason"]


def test_a_product_in_float32_is_not_held_to_what_the_interpreter_makes_of_float64(program):
    square = {"tensor": {"dtype": "float32", "shape": [16, 16]}}
    calls = [call("triton_kernels:product_ok", square, square)]
    result = program.check("--triton-interpreter", "--import", KERNELS, calls=calls, env=with_triton())
    assert result.operators["triton_kernels:product_ok"]["status"] == "pass"


def test_the_config_has_a_key_for_it(tmp_path):
    program = Program(tmp_path, PYTHON)
    program(
        "init",
        "--triton-interpreter",
        "--import",
        KERNELS,
        "triton_kernels:StoresWithoutMask",
        env=with_triton(),
    )
    assert "triton_interpreter = true" in (tmp_path / "opvet.toml").read_text()
    assert program.check(env=with_triton()).rules(severity="error") == {"layout/bounds"}


def test_a_check_in_a_program_that_interprets_leaves_pytorch_as_it_was():
    script = """
import opvet, torch, triton_kernels as k
x = torch.randn(2, 3)
opvet.check(k.DoubledOk, (x,))
opvet.check(k.doubled_ok, (x,))
report = opvet.check(k.StoresWithoutMask.apply, (x,), raise_exception=False)
assert [found.rule for found in report.findings] == ["layout/bounds"], report
assert "is_cuda" not in vars(torch.Tensor)
assert not torch._C._dispatch_has_kernel_for_dispatch_key("kernels::doubled_ok", "CPU")
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=KERNELS.parent,
        env={**with_triton(), "TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
