"""The lines of the acceptance data that name a rule on values, a derivative's values or a layout."""

import json
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from conftest import Program

DATA = Path(os.environ["OPVET_DATA"])
PYTHON = (sys.executable, "-m", "opvet")
LIBRARIES = [
    "--import",
    DATA / "verdict_ops.py",
    "--import",
    DATA / "field_ops.py",
    "--spec",
    DATA / "field_spec.toml",
]
RULES = ("values/", "autograd/wrong", "autograd/second", "layout/")


def lines_in(*names):
    lines = [json.loads(line) for name in names for line in (DATA / name).read_text().splitlines()]
    return [line for line in lines if any(rule.startswith(RULES) for rule in line["note"].get("rules", []))]


FAULTS = lines_in("verdict_calls.jsonl", "field_calls.jsonl")


def missed(result):
    return [
        line["op"] for line in FAULTS if not result.rules(line["op"], "error") & set(line["note"]["rules"])
    ]


def test_each_fault_is_an_error_with_its_call(tmp_path):
    assert missed(Program(tmp_path, PYTHON).check(*LIBRARIES, calls=FAULTS)) == []


def test_all_but_two_are_errors_with_no_call_given(tmp_path):
    lost = missed(Program(tmp_path, PYTHON).check(*LIBRARIES, *(line["op"] for line in FAULTS)))
    assert len(lost) <= 2, lost


@pytest.mark.parametrize("line", lines_in("aten_reports.jsonl"), ids=lambda line: line["op"])
def test_a_reported_fault_of_aten_is_at_least_a_warning(tmp_path, line):
    result = Program(tmp_path, PYTHON).check(calls=[line])
    assert (result.rules(severity="error") | result.rules(severity="warning")) & set(line["note"]["rules"])
