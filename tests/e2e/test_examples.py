"""With no calls given, every fault of the example library is found, and no twin is blamed."""

import json

import pytest
from conftest import EXAMPLES, ROOT, Program


def expectations(*topics):
    return {op: rules for topic in topics for op, rules in json.loads(topic.read_text()).items()}


# The faults in `rare` need the fuzzer, whose own tests cover them.
TOPICS = sorted((ROOT / "examples/expected").glob("*.json"))
EXPECTED = expectations(*(topic for topic in TOPICS if topic.stem != "rare"))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("examples")).check("--load", EXAMPLES, "--jobs", 2)


def test_every_example_states_what_it_shows(result):
    assert set(result.operators) == set(expectations(*TOPICS))


@pytest.mark.parametrize("op", [op for op, rules in EXPECTED.items() if rules])
def test_a_faulty_operator_breaks_its_rules(result, op):
    assert set(EXPECTED[op]) <= result.rules(op)


@pytest.mark.parametrize("op", [op for op, rules in expectations(*TOPICS).items() if not rules])
def test_a_corrected_twin_passes(result, op):
    assert result.operators[op]["status"] == "pass"


def test_findings_are_the_same_for_any_job_count(result, opvet):
    assert opvet.check("--load", EXAMPLES, "--jobs", 1).findings == result.findings


def test_every_finding_comes_back_from_its_call(result, opvet):
    again = opvet.check("--load", EXAMPLES, calls=[finding["call"] for finding in result.findings])
    assert {finding["id"] for finding in result.findings} <= {finding["id"] for finding in again.findings}
