"""A pass means that something was checked, and every output says what was not."""

import json
import xml.etree.ElementTree as ET

import pytest
from conftest import Program, call, library, tensor

LOAD = ["--load", library("verdicts")]
PAIR, TRIPLE = tensor([1.0, 2.0]), tensor([1.0, 2.0, 3.0])


def test_a_crash_in_backward_is_an_error_on_a_guessed_call_too(opvet):
    result = opvet.check(*LOAD, "verdicts::aborts_in_backward", "--select", "composite")
    (finding,) = result.findings
    assert (finding["rule"], finding["severity"], finding["check"]) == ("runtime/crash", "error", "backward")
    assert (finding["call"]["origin"], finding["standing"]) == ("guessed", "ordinary")
    assert (result.status, result.operators[finding["op"]]["status"]) == (1, "fail")


def test_a_kernel_that_is_slow_on_first_use_is_still_checked(opvet):
    result = opvet.check(*LOAD, "verdicts::compiles_first", "--select", "composite")
    assert (result.status, result.rules()) == (1, {"composite/item"})


def test_the_timeout_is_for_one_execution_and_not_for_all_the_choices(opvet):
    calls = [call("verdicts::slow_total", [PAIR] * 8)]
    result = opvet.check(*LOAD, "--select", "composite", "--no-variants", "--timeout", 2, calls=calls)
    forward = result.operators["verdicts::slow_total"]["checks"]["forward"]
    assert (result.status, result.findings) == (0, [])
    assert (forward["status"], forward["runs"]) == ("pass", 256)


def test_a_run_that_checked_nothing_exits_2_whatever_warnings_it_has(opvet):
    result = opvet.check(*LOAD, calls=[call("verdicts::refuses_all", PAIR)])
    assert (result.status, result.rules(severity="warning")) == (2, {"runtime/rejects"})
    assert "gate passed" not in result.out


def test_an_operator_whose_results_are_all_nan_is_no_pass(opvet):
    result = opvet.check(*LOAD, "verdicts::all_nan")
    entry = result.operators["verdicts::all_nan"]
    assert (result.status, entry["status"]) == (2, "unchecked")
    assert "NaN" in entry["reason"]


def test_a_given_call_that_returns_only_nan_is_mentioned(opvet):
    result = opvet.check(*LOAD, calls=[call("verdicts::all_nan", PAIR)])
    assert "verdicts::all_nan returns only NaN on a given call" in result.out


def test_a_write_past_an_output_is_blamed_on_the_call_that_did_it(opvet):
    calls = [call("verdicts::overruns_on_three", x) for x in (PAIR, TRIPLE, tensor([1.0] * 4))]
    (finding,) = opvet.check(*LOAD, "--select", "composite", calls=calls).findings
    assert (finding["rule"], finding["severity"]) == ("runtime/crash", "error")
    assert "wrote outside a tensor's memory" in finding["message"]
    assert (finding["call"]["args"], finding.get("flaky", False)) == ([TRIPLE], False)


def test_the_native_program_says_once_that_it_cannot_see_pythons_kernels(opvet):
    result = opvet.check(*LOAD, "verdicts::cpu_only_*", "--select", "meta", "--verbose")
    assert [finding["rule"] for finding in result.findings] == ["meta/missing"] * 3
    assert (result.out + result.err).count("python -m opvet") == 1


def test_an_operator_in_a_namespace_that_pytorch_also_uses_is_the_librarys(opvet):
    listed = opvet("list", *LOAD).out
    assert "quantization::mine(" in listed
    assert listed.count("quantization::") == 1


def test_an_operator_that_the_configs_calls_leave_out_is_unchecked(opvet):
    opvet.calls_file([call("verdicts::pairs_only", PAIR)])
    libraries = json.dumps([str(library("verdicts"))])
    (opvet.folder / "opvet.toml").write_text(f'libraries = {libraries}\ncalls = ["calls.jsonl"]\n')
    result = opvet.check("--select", "composite", "--verbose")
    assert result.operators["verdicts::pairs_only"]["status"] == "pass"
    for op in ("verdicts::all_nan", "quantization::mine"):
        assert (result.operators[op]["status"], result.operators[op]["source"]) == ("unchecked", "uncovered")
        assert op in result.out


def test_an_operator_that_calls_on_the_command_line_leave_out_gets_a_note(opvet):
    result = opvet.check(*LOAD, "--select", "composite", calls=[call("verdicts::pairs_only", PAIR)])
    assert list(result.operators) == ["verdicts::pairs_only"]
    assert any("leave out" in note and "quantization::mine" in note for note in result.report["notes"])


@pytest.fixture(scope="module")
def gaps(tmp_path_factory):
    """The folder and the result of a run with one partly checked operator and two rejected calls."""
    opvet = Program(tmp_path_factory.mktemp("gaps"))
    calls = [call("verdicts::pairs_only", x) for x in (PAIR, TRIPLE, tensor([1.0]))]
    calls.append(call("verdicts::counts_up", PAIR))
    return opvet.folder, opvet.check(
        *LOAD, "--ignore", "state", "--junit", "junit.xml", "--sarif", "run.sarif", calls=calls
    )


def assert_explains_the_gaps(text):
    (line,) = [
        line for line in text.splitlines() if "its results differ between identical executions" in line
    ]
    assert "verdicts::counts_up (backward, " in line
    assert "verdicts::pairs_only: rejected 2 of 3 calls; the last with x must be a pair" in text


def test_the_terminal_counts_partly_checked_operators_and_rejected_calls(gaps):
    out = gaps[1].out
    assert "2 passed, 0 failed, 0 unchecked; 1 partly checked" in out
    assert "2 calls accepted, 2 rejected" in out
    assert_explains_the_gaps(out)


def test_json_counts_partly_checked_operators_and_rejected_calls(gaps):
    result = gaps[1]
    tally, partly, picky = result.report["tally"], *result.operators.values()
    assert (tally["partly_checked"], tally["rejected"]) == (1, 2)
    assert "forward" in partly["gaps"]
    assert all(partly["checks"][name]["reason"] for name in partly["gaps"])
    assert (picky["gaps"], picky["rejected"], picky["last_error"]) == ([], 2, "x must be a pair")


def test_junit_counts_partly_checked_operators_and_rejected_calls(gaps):
    root = ET.parse(gaps[0] / "junit.xml").getroot()
    properties = {entry.get("name"): entry.get("value") for entry in root.iter("property")}
    assert properties == {"partly_checked": "1", "rejected_calls": "2"}
    assert_explains_the_gaps("".join(root.itertext()))


def test_sarif_counts_partly_checked_operators_and_rejected_calls(gaps):
    (run,) = json.loads((gaps[0] / "run.sarif").read_text())["runs"]
    assert (run["properties"]["partly_checked"], run["properties"]["rejected"]) == (1, 2)
    notifications = run["invocations"][0]["toolExecutionNotifications"]
    assert_explains_the_gaps("\n".join(entry["message"]["text"] for entry in notifications))
