"""What a baseline notices besides new findings, on the library of tests/libraries/decline.cpp."""

import json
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
    assert kind == "vanished" or f"the call is decline::{name}(x: float" in result.out
    update = opvet("check", *ARGUMENTS, "--update-baseline", env=after(kind))
    assert (update.status, f"accepted[{kind}]: decline::{name}" in update.out) == (0, True)
    assert opvet("check", *ARGUMENTS, env=after(kind)).status == 0


@pytest.mark.parametrize(
    ("event", "label"),
    [
        ("aborted", "error[runtime/crash]: decline::square"),
        ("narrowed", "error[runtime/rejects]: decline::square"),
        ("overflowed", "error[refused]: decline::halve"),
        ("filled", "error[refused]: decline::square"),
        ("summed", "error[runtime/rejects]: decline::total"),
        ("halved", "decline::negate no longer gets a conclusion from backward in float16"),
        ("optional lapsed", "error[lapsed]: decline::negate"),
    ],
)
def test_a_guessed_call_that_used_to_work_must_go_on_working(opvet, adopted, event, label):
    shutil.copy(adopted, opvet.folder)
    result = opvet("check", *ARGUMENTS, env=after(event))
    assert (result.status, label in result.out) == (1, True)
    assert opvet("check", *ARGUMENTS, "--update-baseline", env=after(event)).status == 0
    assert opvet("check", *ARGUMENTS, env=after(event)).status == 0


def test_a_kept_call_that_is_rejected_is_counted(opvet, adopted):
    shutil.copy(adopted, opvet.folder)
    operator = opvet.check(*ARGUMENTS, env=after("summed")).operators["decline::total"]
    assert operator["rejected"] == len(operator["refused"]) > 0
    assert all("average=True): it no longer averages" in text for text in operator["refused"].values())


@pytest.mark.parametrize("change", ["optional", "required"])
def test_a_new_argument_is_no_regression_and_a_partial_update_keeps_what_still_fits(opvet, adopted, change):
    shutil.copy(adopted, opvet.folder)
    assert opvet("check", *ARGUMENTS, env=after(change)).status == 0
    assert opvet("check", *ARGUMENTS, "--update-baseline", "--select", "meta", env=after(change)).status == 0
    assert opvet("check", *ARGUMENTS, env=after(f"{change} lapsed")).status == (change == "optional")


def test_a_full_update_watches_the_calls_that_one_without_variants_kept(opvet):
    assert opvet("check", *ARGUMENTS, "--update-baseline", "--no-variants").status == 0
    assert opvet("check", *ARGUMENTS, "--update-baseline").status == 0
    full = opvet("check", *ARGUMENTS, env=after("lapsed"))
    assert ("error[lapsed]" in full.out, "cannot see a check that lapses" in full.out) == (True, False)
    assert "cannot see a check that lapses" in opvet("check", *ARGUMENTS, "--no-variants").out


def test_sarif_has_a_stale_entry_that_fails_the_gate(opvet):
    assert opvet("check", *ARGUMENTS, "--update-baseline").status == 0
    assert opvet("check", *ARGUMENTS, "--sarif", "run.sarif", env=after("mended")).status == 1
    invocation = json.loads((opvet.folder / "run.sarif").read_text())["runs"][0]["invocations"][0]
    errors = [
        one["message"]["text"] for one in invocation["toolExecutionNotifications"] if one["level"] == "error"
    ]
    assert any("decline::center for composite/item" in text and "is stale" in text for text in errors)


def test_an_operator_has_not_vanished_from_a_run_that_does_not_cover_it(opvet, adopted):
    shutil.copy(adopted, opvet.folder)
    assert opvet("check", *ARGUMENTS, "decline::halve", env=after("vanished")).status == 0


def test_updates_of_one_baseline_at_once_all_count(opvet, adopted):
    command = [OPVET, "check", *ARGUMENTS, "--update-baseline"]
    runs = [
        subprocess.Popen([*command, f"decline::{name}"], cwd=opvet.folder, stdout=subprocess.DEVNULL)
        for name in ("negate", "halve", "center", "square", "total")
    ]
    assert [run.wait() for run in runs] == [0] * 5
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
