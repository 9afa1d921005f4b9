"""Whatever an operator does to its worker, the run goes on and blames the right one."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import OPVET, ROOT, call, library, tensor

X = tensor([1.0, 2.0])
ARGUMENTS = ["--load", library("hostile"), "--select", "composite", "--jobs", 1]


def check(opvet, name, *extra):
    result = opvet.check(
        *ARGUMENTS, *extra, calls=[call(f"hostile::{name}", X), call("hostile::z_innocent", X)]
    )
    innocent = result.operators["hostile::z_innocent"]
    assert (innocent["status"], innocent["checks"]["backward"]["status"]) == ("pass", "pass")
    assert result.rules("hostile::z_innocent") == set()
    return result


def notes_on_damage(result):
    return [note for note in result.report["notes"] if not note.startswith("the calls files leave out")]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("segfaults", "SIGSEGV"),
        ("aborts", "SIGABRT"),
        ("exits", "exit status 0"),
        ("overflows_stack", "SIGSEGV"),
        ("overruns_tensor", "wrote outside a tensor's memory"),
        ("corrupts_heap", "SIG"),
        ("hoards", "memory limit of 256 MiB"),
    ],
)
def test_a_death_is_a_finding_with_its_cause_and_call(opvet, name, words):
    result = check(opvet, name, "--memory-limit", 256)
    (finding,) = [finding for finding in result.findings if finding["rule"] == "runtime/crash"]
    assert result.status == 1
    assert words in finding["message"]
    assert finding["call"]["args"] == [X]
    assert result.operators[f"hostile::{name}"]["status"] == "fail"


def test_a_crash_names_its_line(opvet):
    source = (ROOT / "tests/libraries/hostile.cpp").read_text().splitlines()
    assert source[check(opvet, "segfaults").findings[0]["location"]["line"] - 1].endswith("// segfault")


def test_a_crash_in_the_first_execution_of_a_guess_is_a_warning_and_no_pass(opvet):
    result = opvet.check(*ARGUMENTS, calls=[{**call("hostile::aborts", X), "origin": "guessed"}])
    assert (result.status, result.rules(severity="warning")) == (2, {"runtime/crash"})
    assert result.operators["hostile::aborts"]["status"] == "unchecked"


def test_a_hang_is_a_timeout(opvet):
    (finding,) = check(opvet, "hangs", "--timeout", 3).findings
    assert (finding["rule"], finding["location"]["function"]) == ("runtime/timeout", "hangs")


@pytest.mark.parametrize("name", ["hangs_with_grad", "aborts_with_grad"])
def test_the_checks_before_a_death_count_alike_in_a_fresh_and_a_used_worker(opvet, name):
    op = f"hostile::{name}"
    fresh, used = (
        opvet.check(*ARGUMENTS, "--timeout", 1.5, calls=[*before, call(op, X)]).operators[op]
        for before in ([], [call("aten::sin", X)])
    )
    assert (used["calls"], used["checks"]) == (1, fresh["checks"])
    assert (used["checks"]["forward"]["runs"], used["checks"]["backward"]["status"]) == (2, "fail")


@pytest.mark.parametrize("before", [[], [call("aten::sin", X)]])
def test_an_overrun_that_shows_after_the_last_check_is_found_in_a_fresh_and_a_used_worker(opvet, before):
    arguments = ["--load", library("hostile"), "--select", "dtype/promotion", "--jobs", 1]
    result = opvet.check(*arguments, calls=[*before, call("hostile::overruns_in_double", X)])
    assert (result.rules("hostile::overruns_in_double"), notes_on_damage(result)) == ({"runtime/crash"}, [])
    assert result.findings[-1]["location"].get("function") != "main"


@pytest.mark.parametrize("name", ["poisons", "jams"])
def test_damage_that_shows_later_is_not_blamed_on_the_next_operator(opvet, name):
    assert f"hostile::{name}" in notes_on_damage(check(opvet, name, "--timeout", 2))[0]


def test_an_operator_that_floods_its_output_does_not_reach_the_report(opvet):
    result = check(opvet, "floods")
    assert result.status == 0
    assert "xxxx" not in result.out + result.err


def test_state_that_an_operator_leaves_changed_does_not_reach_the_next(opvet):
    assert check(opvet, "leaves_state").operators["hostile::z_innocent"]["calls"] == 1


@pytest.mark.parametrize(
    ("how", "words"), [("crash", "SIGSEGV"), ("throw", "no licence file"), ("exit", "exit()")]
)
def test_a_library_that_dies_while_loading_is_named(opvet, how, words):
    result = opvet("check", "--load", library("dies_loading"), env={**os.environ, "HOW_TO_DIE": how})
    assert result.status == 2
    assert "libtest_dies_loading.so" in result.err
    assert words in result.err


def test_a_full_disk_is_an_error_and_the_old_report_stays(opvet):
    report = opvet.folder / "kept.json"
    report.write_text("the old report")
    calls = opvet.calls_file([call("aten::sin", X)])
    result = opvet(
        "check",
        "--calls",
        calls,
        "--json",
        report,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (result.status, report.read_text()) == (2, "the old report")
    assert opvet("check", "--calls", calls, "--json", "/dev/full").status == 2


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def process_fields(pid):
    """Its state and its parent."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return "gone", 0
    return state, int(parent)


@pytest.fixture
def waiting(opvet):
    """A run whose worker waits in its second operator: the run, and the ids of its supervisor and worker."""
    marker = opvet.folder / "pid"
    calls = opvet.calls_file([call("aten::sin", X), call("hostile::waits", X, str(marker))])
    command = [str(part) for part in (OPVET, "check", *ARGUMENTS, "--calls", calls, "--json", "report.json")]
    with subprocess.Popen(
        command, cwd=opvet.folder, stdout=subprocess.DEVNULL, env={**os.environ, "TMPDIR": str(opvet.folder)}
    ) as run:
        wait_until(lambda: marker.exists() and marker.read_text().endswith("\n"))
        worker = int(marker.read_text())
        yield run, {"worker": worker, "supervisor": process_fields(worker)[1]}
        run.kill()


@pytest.mark.parametrize("victim", ["worker", "supervisor"])
def test_a_process_killed_from_outside_is_replaced_and_nobody_is_blamed(opvet, waiting, victim):
    run, children = waiting
    os.kill(children[victim], signal.SIGKILL)
    assert run.wait(60) == 0
    report = json.loads((opvet.folder / "report.json").read_text())
    assert ([entry["status"] for entry in report["operators"]], report["findings"]) == (["pass", "pass"], [])


def test_killing_the_parent_leaves_no_orphans(waiting):
    run, children = waiting
    run.kill()
    wait_until(lambda: all(process_fields(pid)[0] in ("gone", "Z") for pid in children.values()))


def test_an_interrupt_writes_a_partial_report_that_does_not_pass(opvet, waiting):
    run, _ = waiting
    run.send_signal(signal.SIGINT)
    assert run.wait(60) != 0
    report = json.loads((opvet.folder / "report.json").read_text())
    assert report["partial"]
    assert [entry["status"] for entry in report["operators"]] == ["pass", "unchecked"]
    assert list(opvet.folder.glob("opvet-*")) == []
