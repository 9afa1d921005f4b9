"""The dtype rules through the real program: devices, specs, and the table in the report."""

import pytest
from conftest import EXAMPLES, ROOT, call, library, tensor

X = tensor([0.1, -1.7, 2.3])
BACKEND = ("--select", "dtype/backend,backend")


def test_the_report_keeps_the_real_and_inferred_dtype_of_each_combination(opvet):
    result = opvet.check("--load", EXAMPLES, "--select", "dtype", calls=[call("example::magnitude", X)])
    table = result.operators["example::magnitude"]["dtypes"]
    row = next(row for row in table["rows"] if row["inputs"] == ["x=complex64"])
    assert (row["real"], row["inferred"]) == (["float32"], {"meta": ["complex64"]})
    assert table["rules"] == ["same as x, complex to real"]


@pytest.mark.parametrize(("dtype", "standing"), [("float32", "ordinary"), ("complex64", "vouched")])
def test_a_pointwise_operators_wrong_dtype_for_complex_input_is_an_error(opvet, dtype, standing):
    calls = [call("example::magnitude", {"tensor": {"dtype": dtype, "shape": [3]}})]
    (finding,) = opvet.check("--load", EXAMPLES, "--select", "dtype/meta", calls=calls).findings
    assert (finding["severity"], finding["standing"]) == ("error", standing)


def test_a_spec_declares_a_rule_that_a_variant_breaks(opvet):
    calls = [call("example::running_total", X), call("example::running_total_fixed", X)]
    spec = ROOT / "examples/declared.toml"
    result = opvet.check("--load", EXAMPLES, "--spec", spec, "--select", "dtype/declared", calls=calls)
    assert result.rules("example::running_total") == {"dtype/declared"}
    assert result.operators["example::running_total_fixed"]["status"] == "pass"


def test_a_finding_under_autocast_comes_back_from_its_call_alone(opvet):
    options = ("--load", EXAMPLES, "--select", "dtype/autocast")
    matrix = tensor([1, 2, 3, 4], shape=[2, 2])
    (found,) = opvet.check(*options, calls=[call("example::row_energy", matrix)]).findings
    again = opvet.check(*options, "--no-variants", calls=[found["call"]])
    assert [finding["id"] for finding in again.findings] == [found["id"]]
    assert again.status == 1


def test_the_lazy_device_shows_the_examples_faults_and_not_their_twins(opvet):
    names = ["count_above_zero", "count_above_zero_fixed", "count_below_zero", "count_below_zero_fixed"]
    calls = [call(f"example::{name}", X) for name in names]
    result = opvet.check("--load", EXAMPLES, "--device", "lazy", "--no-variants", *BACKEND, calls=calls)
    assert {(finding["op"], finding["rule"]) for finding in result.findings} == {
        ("example::count_above_zero", "dtype/backend"),
        ("example::count_below_zero", "backend/result"),
    }


def test_a_loaded_backend_is_compared_with_cpu(opvet):
    calls = [call(f"aten::{name}", X) for name in ["argmax", "neg", "sum", "sin"]]
    result = opvet.check("--load", library("toy_backend"), "--device", "toy", *BACKEND, calls=calls)
    assert {(finding["op"], finding["rule"]) for finding in result.findings} == {
        ("aten::argmax", "dtype/backend"),
        ("aten::neg", "backend/result"),
    }
    assert result.operators["aten::sum"]["checks"]["backend"]["runs"] > 10
    assert result.operators["aten::sin"]["status"] == "pass"


def test_an_unavailable_device_ends_the_run(opvet):
    for name in ["xla", "toy"]:
        result = opvet.check("--device", name, calls=[call("aten::sin", X)])
        assert result.status == 2
        assert f"'{name}'" in result.err


def test_a_device_that_has_kernels_but_does_not_start_ends_the_run(opvet):
    result = opvet.check("--load", library("toy_backend"), "--device", "toy:1", calls=[call("aten::sin", X)])
    assert result.status == 2
    assert "there is one toy device" in result.err


def test_a_list_that_the_lazy_fallback_leaves_on_cpu_is_compared(opvet):
    result = opvet.check(
        "--device", "lazy", "--no-variants", *BACKEND, calls=[call("aten::unbind_copy.int", X)]
    )
    assert result.operators["aten::unbind_copy.int"]["status"] == "pass"
