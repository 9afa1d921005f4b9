"""What a baseline notices besides new findings, on the library of tests/libraries/decline.cpp."""

import shutil
import subprocess

import pytest
from conftest import OPVET, Program, library
from story import BASELINE, CARELESS_CALL, adopt, after, as_of_the_first_release

ARGUMENTS = ["--load", library("decline"), "--baseline", BASELINE]


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    opvet = Program(tmp_path_factory.mktemp("adopted"))
    assert opvet("check", *ARGUMENTS, "--update-baseline").status == 0
    assert opvet("check", *ARGUMENTS).status == 0
    return opvet.folder / BASELINE


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        ("lapsed", "negate", "negate has no derivative any more"),
        ("refused", "halve", "no longer accepts a kept call in float16"),
        ("spread", "center", "now shows the accepted composite/item"),
        ("vanished", "square", "nothing defines it any more"),
    ],
)
def test_a_regression_fails_the_gate_until_it_is_accepted(opvet, adopted, kind, name, words):
    shutil.copy(adopted, opvet.folder)
    result = opvet.check(*ARGUMENTS, env=after(kind))
    regressions = result.report["gate"]["regressions"]
    assert (result.status, result.report["tally"]["errors"]) == (1, 0)
    assert {entry["op"] for entry in regressions} == {f"decline::{name}"}
    assert any(entry["kind"] == kind and words in entry["message"] for entry in regressions)
    assert f"error[{kind}]: decline::{name}" in result.out
    assert opvet("check", *ARGUMENTS, "--update-baseline", env=after(kind)).status == 0
    assert opvet("check", *ARGUMENTS, env=after(kind)).status == 0


@pytest.mark.parametrize(
    ("event", "label"),
    [
        ("aborted", "error[runtime/crash]: decline::square"),
        ("narrowed", "error[runtime/rejects]: decline::square"),
        ("overflowed", "error[refused]: decline::halve"),
    ],
)
def test_a_guessed_call_that_used_to_work_must_go_on_working(opvet, adopted, event, label):
    shutil.copy(adopted, opvet.folder)
    result = opvet("check", *ARGUMENTS, env=after(event))
    assert (result.status, label in result.out) == (1, True)
    assert opvet("check", *ARGUMENTS, "--update-baseline", env=after(event)).status == 0
    assert opvet("check", *ARGUMENTS, env=after(event)).status == 0


def test_an_operator_has_not_vanished_from_a_run_that_does_not_cover_it(opvet, adopted):
    shutil.copy(adopted, opvet.folder)
    assert opvet("check", *ARGUMENTS, "decline::halve", env=after("vanished")).status == 0


def test_updates_of_one_baseline_at_once_all_count(opvet, adopted):
    command = [OPVET, "check", *ARGUMENTS, "--update-baseline"]
    runs = [
        subprocess.Popen([*command, f"decline::{name}"], cwd=opvet.folder, stdout=subprocess.DEVNULL)
        for name in ("negate", "halve", "center", "square")
    ]
    assert [run.wait() for run in runs] == [0] * 4
    assert (opvet.folder / BASELINE).read_text() == adopted.read_text()


def test_a_new_rule_does_not_gate_against_a_baseline_without_a_revision(opvet):
    baseline = adopt(opvet)
    current = opvet.check(calls=[CARELESS_CALL], env=after("careless"))
    assert (current.status, current.rules("story::twice", "error")) == (1, {"runtime/rejects"})

    as_of_the_first_release(baseline)
    upgraded = opvet.check(calls=[CARELESS_CALL], env=after("careless"))
    assert (upgraded.status, upgraded.rules("story::twice")) == (0, {"runtime/rejects"})
    assert [entry["op"] for entry in upgraded.report["gate"]["held"]] == ["story::twice"]
    assert "note[upgrade]" in upgraded.out
    assert opvet("check", env=after("added")).status == 1

    assert opvet("check", "--update-baseline").status == 0
    assert '"revision":' in baseline.read_text()
    assert opvet.check(calls=[CARELESS_CALL], env=after("careless")).status == 1
