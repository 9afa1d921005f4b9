"""References, far calls and recorded results, through the command line and `opvet.check`."""

import json
import os

import pytest
from conftest import ROOT, Program
from python_door import COMMAND as PYTHON

# isort: split
import opvet as api
import torch

OPS = ROOT / "tests/libraries/values_ops.py"
FAULTY = ("row_sums", "positives", "last", "shifted")


def spec_in(folder, references):
    path = folder / "spec.toml"
    path.write_text(
        "".join(
            f'[[operator]]\nname = "values::{name}"\nreference = "{to}"\n' for name, to in references.items()
        )
    )
    return path


@pytest.fixture(scope="module", params=[["check"], ["fuzz", "--cases", 5, "--no-corpus"]], ids=lambda p: p[0])
def result(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    spec = spec_in(folder, {f"{name}*": f"values_ops:{name}_reference" for name in FAULTY})
    command, *options = request.param
    return Program(folder, PYTHON).check(
        "--import", OPS, "--spec", spec, "--select", "values/reference", *options, command=command
    )


def shape_in(result, op):
    (finding,) = (f for f in result.findings if f["op"] == op and f["rule"] == "values/reference")
    return finding["call"]["args"][0]["tensor"]["shape"]


@pytest.mark.parametrize("name", ["row_sums", "positives", "last"])
def test_a_fault_is_found_with_no_call_given_and_its_twin_passes(result, name):
    assert result.rules(f"values::{name}", "error") == {"values/reference"}
    assert result.operators[f"values::{name}_ok"]["checks"]["reference"]["status"] == "pass"


def test_a_fault_past_an_edge_is_shrunk_to_it(result):
    assert shape_in(result, "values::row_sums")[1] == 1001
    rows, columns = shape_in(result, "values::last")
    assert 65536 < rows * columns < 66000


def test_running_out_of_memory_on_a_far_call_is_no_fault(tmp_path):
    result = Program(tmp_path, PYTHON).check("--import", OPS, "values::hungry", "--select", "values")
    assert (result.status, result.findings) == (0, [])
    assert any(
        "values::hungry was not tried beyond" in n and "too large" in n for n in result.report["notes"]
    )


def test_a_reference_gets_dtypes_and_keywords(tmp_path):
    spec = spec_in(tmp_path, {"shifted*": "values_ops:shifted_reference"})
    x = {"tensor": {"dtype": "float32", "shape": [2, 3]}}
    calls = [
        {"op": f"values::{name}", "args": [x, {"dtype": "float64"}], "kwargs": {"by": 3.0}}
        for name in ("shifted", "shifted_ok")
    ]
    result = Program(tmp_path, PYTHON).check(
        "--import", OPS, "--spec", spec, "--select", "values", calls=calls
    )
    assert [(f["op"], f["rule"]) for f in result.findings] == [("values::shifted", "values/reference")]
    assert result.operators["values::shifted_ok"]["checks"]["reference"]["status"] == "pass"


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("os:getcwd", "os is not among what --import named"),
        ("values_ops:getcwd", "which --import did not name"),
        ("values_ops:os.getcwd", "values_ops has no function os.getcwd"),
        ("aten::addmm", "does not take the arguments of"),
        ("values::gain", "cannot be its own reference"),
        ("row_sums", "module:function or namespace::operator"),
    ],
)
def test_a_reference_that_cannot_be_had_stops_the_run(tmp_path, reference, cause):
    result = Program(tmp_path, PYTHON).check(
        "--import", OPS, "--spec", spec_in(tmp_path, {"gain": reference})
    )
    assert result.status == 2
    assert "spec.toml:3: " in result.err
    assert cause in result.err


def test_changed_results_fail_the_gate_until_they_are_accepted(tmp_path):
    baseline = tmp_path / "baseline.jsonl"

    def gate(gain, *options):
        return Program(tmp_path, PYTHON).check(
            *(
                "--import",
                OPS,
                "values::gain",
                "values::noisy",
                "--select",
                "values",
                "--baseline",
                baseline,
                *options,
            ),
            env={**os.environ, "VALUES_GAIN": str(gain)},
        )

    assert gate(2, "--update-baseline").status == 0
    recorded = baseline.read_text()
    rounded = gate(2.0000005, "--update-baseline")
    assert rounded.operators["values::gain"]["checks"]["changed"]["status"] == "pass"
    assert baseline.read_text() == recorded

    changed = gate(2.01)
    assert changed.status == 1
    assert [(f["op"], f["rule"], f["severity"]) for f in changed.findings] == [
        ("values::gain", "values/changed", "error")
    ]

    assert gate(2.01, "--update-baseline").status == 0
    assert not any("rule" in json.loads(line) for line in baseline.read_text().splitlines())
    assert (gate(2.01).status, gate(2).status) == (0, 1)


@pytest.mark.parametrize("subject", [torch.ops.aten.relu, lambda x: x.clamp(min=0)])
def test_check_takes_a_function_or_an_operator_as_its_reference(subject):
    x = torch.tensor([0.5, -1.5, 2.0])
    for reference in (lambda x: torch.where(x > 0, x, 0), "aten::relu6", torch.ops.aten.relu6):
        assert (
            api.check(subject, (x,), reference=reference, select="values").checks["reference"].status
            == "pass"
        )
    with pytest.raises(
        api.CheckFailed, match=r"output 0 is off in 1 of 3 elements: at \[1\] it is 0, not 1.5"
    ):
        api.check(subject, (x,), reference=torch.abs, select="values")


@pytest.mark.parametrize("subject", [torch.ops.aten.neg, lambda x: -x])
def test_a_reference_may_return_an_array_and_one_that_never_runs_gives_a_warning(subject):
    x = torch.tensor([0.5, -1.5])
    with pytest.raises(api.CheckFailed, match="differs from its reference"):
        api.check(subject, (x,), reference=lambda x: x.detach().numpy(), select="values")
    with pytest.warns(UserWarning, match="nothing was compared with the reference.*missing 1 required"):
        api.check(subject, (x,), reference=lambda x, dim: -x, select="values")


def test_pytorchs_silence_within_a_functions_jvp_is_not_its_authors_fault():
    class Sine(torch.autograd.Function):
        @staticmethod
        def forward(x):
            return x.sin()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)
            ctx.save_for_forward(*inputs)

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0].cos()

        jvp = backward

    assert (
        api.check(Sine.apply, (torch.tensor([0.5, -1.5]),), select="autograd").checks["second"].status
        == "pass"
    )


def test_a_second_derivative_may_be_refused_but_not_silently_zero():
    def square(backward):
        class Square(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x * x

        Square.backward = staticmethod(backward)
        report = api.check(
            Square.apply, (torch.tensor([0.5, -1.5]),), select="autograd", raise_exception=False
        )
        return report.checks["second"].status

    def detached(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0].detach()

    assert square(detached) == "fail"
    assert square(torch.autograd.function.once_differentiable(detached)) == "not-applicable"
    assert square(lambda ctx, grad: 2 * grad * ctx.saved_tensors[0]) == "pass"


@pytest.mark.parametrize("dtype", [torch.float4_e2m1fn_x2, torch.bits16, torch.uint4])
def test_a_call_can_hold_a_packed_dtype(dtype):
    x = torch.tensor([1, 200, 33, 4], dtype=torch.uint8).view(dtype)
    report = api.check(
        lambda x: x.view(torch.uint8) + 1,
        (x,),
        reference=lambda x: x.view(torch.uint8) + 2,
        raise_exception=False,
    )
    (finding,) = (f for f in report.findings if f.rule == "values/reference")
    assert json.loads(finding.call)["args"][0]["tensor"]["dtype"] == str(dtype).removeprefix("torch.")
    assert not any(outcome.status == "error" for outcome in report.checks.values())
