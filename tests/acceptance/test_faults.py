"""The lines of the acceptance data that name a rule on values, transforms or side effects."""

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
GROUPS = {
    "values": ("values/", "autograd/wrong", "autograd/second", "layout/"),
    "transforms": (
        "transform/",
        "state/",
        "autograd/mutation",
        "schema/version",
        "schema/unused",
        "schema/overlap",
    ),
}
WARNINGS = {"schema/unused-write", "schema/overlap"}


def lines_in(prefixes, *names):
    lines = [json.loads(line) for name in names for line in (DATA / name).read_text().splitlines()]
    return [
        line for line in lines if any(rule.startswith(prefixes) for rule in line["note"].get("rules", []))
    ]


@pytest.fixture(params=GROUPS)
def faults(request):
    return lines_in(GROUPS[request.param], "verdict_calls.jsonl", "field_calls.jsonl")


def missed(result, faults):
    def fired(op):
        return result.rules(op, "error") | (result.rules(op, "warning") & WARNINGS)

    return [line["op"] for line in faults if not fired(line["op"]) & set(line["note"]["rules"])]


def test_each_fault_fires_with_its_call(tmp_path, faults):
    assert missed(Program(tmp_path, PYTHON).check(*LIBRARIES, calls=faults), faults) == []


def test_all_but_two_fire_with_no_call_given(tmp_path, faults):
    lost = missed(Program(tmp_path, PYTHON).check(*LIBRARIES, *(line["op"] for line in faults)), faults)
    assert len(lost) <= 2, lost


@pytest.mark.parametrize(
    "line", lines_in(sum(GROUPS.values(), ()), "aten_reports.jsonl"), ids=lambda line: line["op"]
)
def test_a_reported_fault_of_aten_is_at_least_a_warning(tmp_path, line):
    result = Program(tmp_path, PYTHON).check(calls=[line])
    assert (result.rules(severity="error") | result.rules(severity="warning")) & set(line["note"]["rules"])
