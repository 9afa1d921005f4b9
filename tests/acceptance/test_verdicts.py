"""Verdicts on operators that opvet was not built around. OPVET_DATA names the data's folder."""

import json
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from conftest import Program

DATA = Path(os.environ["OPVET_DATA"])
PYTHON = (sys.executable, "-m", "opvet")


def read(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def described(result, severity):
    return [f"{f['rule']}: {f['message']}" for f in result.findings if f["severity"] == severity]


VERDICTS = read("verdict_calls.jsonl")
SOUND = [
    line
    for name in ("verdict_calls.jsonl", "field_calls.jsonl")
    for line in read(name)
    if "sound" in line["note"]
]


@pytest.fixture(scope="module", params=["with the calls", "without"])
def verdicts(request, tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("verdicts"), PYTHON)
    calls = VERDICTS if request.param == "with the calls" else None
    return program.check("--import", DATA / "verdict_ops.py", *(line["op"] for line in VERDICTS), calls=calls)


@pytest.mark.parametrize("line", VERDICTS, ids=lambda line: line["op"])
def test_an_operator_gets_the_verdict_in_its_note(verdicts, line):
    op, note = line["op"], line["note"]
    errors, status = verdicts.rules(op, "error"), verdicts.operators[op]["status"]
    if "rules" in note:
        assert errors & set(note["rules"]), verdicts.rules(op)
    elif "sound" in note:
        assert (errors, status) == (set(), "pass")
    else:
        assert status in ("fail", "unchecked")


@pytest.mark.parametrize(
    ("command", "options", "calls"),
    [("check", [], SOUND), ("check", [], None), ("fuzz", ["--cases", 300, "--no-corpus"], None)],
    ids=["check with the calls", "check", "fuzz"],
)
def test_sound_operators_get_no_error_and_at_most_one_warning_to_five(tmp_path, command, options, calls):
    names = {line["op"] for line in SOUND}
    imports = ["--import", DATA / "verdict_ops.py", "--import", DATA / "field_ops.py"]
    imports += ["--spec", DATA / "field_spec.toml"]
    result = Program(tmp_path, PYTHON).check(*imports, *sorted(names), *options, command=command, calls=calls)
    warnings = described(result, "warning")
    assert (described(result, "error"), result.status) == ([], 0)
    assert set(result.operators) == names
    assert 5 * len(warnings) <= len(names), "\n".join(warnings)


@pytest.fixture(scope="module")
def triaged(tmp_path_factory):
    """Each label, and whether its finding is an error."""
    labels = read("triage_labels.jsonl")
    overloads = {label["op"] if "." in label["op"] else label["op"] + ".default" for label in labels}
    result = Program(tmp_path_factory.mktemp("triage")).check(*sorted(overloads))
    errors = {
        (f["op"], f["rule"], f.get("concerns", "")) for f in result.findings if f["severity"] == "error"
    }
    return [(label, (label["op"], label["rule"], label["concerns"]) in errors) for label in labels]


def test_at_most_two_bugs_that_a_public_api_reaches_stop_being_errors(triaged):
    lost = [label["op"] for label, is_error in triaged if label["class"] == "A" and not is_error]
    assert len(lost) <= 2, lost


def test_at_most_a_third_of_the_other_labelled_findings_remain_errors(triaged):
    others = [(label["op"], is_error) for label, is_error in triaged if label["class"] != "A"]
    remaining = [op for op, is_error in others if is_error]
    assert 3 * len(remaining) <= len(others), remaining


def test_prims_has_at_most_15_errors(tmp_path):
    result = Program(tmp_path, PYTHON).check("prims::*")
    errors = described(result, "error")
    assert result.status in (0, 1), result.err
    assert len(errors) <= 15, "\n".join(errors)


def test_quantized_decomposed_has_at_most_8_errors_and_a_real_one_among_them(tmp_path):
    result = Program(tmp_path, PYTHON).check(
        "--import", "torch.ao.quantization.fx._decomposed", "quantized_decomposed::*"
    )
    errors = described(result, "error")
    assert "dtype/meta" in result.rules("quantized_decomposed::choose_qparams_per_token", "error")
    assert len(errors) <= 8, "\n".join(errors)
