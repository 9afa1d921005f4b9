"""The acceptance data, whose folder OPVET_DATA names. Each line's `note` holds what is expected of it."""

import json
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from conftest import OPVET, Program

DATA = Path(os.environ["OPVET_DATA"])
HOSTS = {"any": (OPVET,), "python": (sys.executable, "-m", "opvet")}


def lines(name):
    calls = [json.loads(line) for line in (DATA / name).read_text().splitlines()]
    return [pytest.param(call, id=f"{number}-{call['op']}") for number, call in enumerate(calls, 1)]


def check_line(folder, call, rule, *extra):
    device = ["--device", "lazy"] if "backend" in rule else []
    return Program(folder, HOSTS[call["note"].get("host", "any")]).check(
        "--select", rule, *device, *extra, calls=[call]
    )


@pytest.mark.parametrize("call", lines("known_faults.jsonl"))
def test_a_known_fault_is_found(tmp_path, call):
    assert call["note"]["rule"] in check_line(tmp_path, call, call["note"]["rule"]).rules()


@pytest.mark.parametrize("call", lines("fixed_faults.jsonl"))
def test_a_fixed_fault_stays_quiet(tmp_path, call):
    assert (
        call["note"]["absent"]
        not in check_line(tmp_path, call, call["note"]["absent"], "--no-variants").rules()
    )


def test_the_opinfo_calls_show_three_faulty_operators_and_11_more_in_double_backward(tmp_path):
    result = Program(tmp_path).check("--calls", DATA / "opinfo_calls.jsonl", "--select", "composite")
    errors = [finding for finding in result.findings if finding["severity"] == "error"]
    up_to_first_derivatives = {finding["op"] for finding in errors if finding["check"] != "double-backward"}
    assert up_to_first_derivatives == {
        "aten::narrow.Tensor",
        "aten::tensor_split.tensor_indices_or_sections",
        "aten::linalg_matrix_rank.atol_rtol_tensor",
    }
    assert len({finding["op"] for finding in errors} - up_to_first_derivatives) == 11
    checks = [entry["checks"] for entry in result.operators.values()]
    assert (
        sum(check[name]["runs"] for check in checks for name in ("mode", "forward", "backward", "forward-ad"))
        >= 32_000
    )
    # The samples of linspace, logspace and nonzero all have empty results, which compare nothing.
    unchecked = [entry for entry in result.operators.values() if entry["status"] == "unchecked"]
    assert len(unchecked) <= 8
    assert all("its results are all NaN, None or empty" in entry["reason"] for entry in unchecked)


def test_opvet_itself_fails_on_none_of_the_opinfo_calls(tmp_path):
    result = Program(tmp_path).check("--calls", DATA / "opinfo_calls.jsonl")
    assert [entry["reason"] for entry in result.operators.values() if entry["status"] == "error"] == []
