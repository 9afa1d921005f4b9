import json
import signal
import subprocess
import time

import pytest
from conftest import OPVET, Program, call, library, tensor
from story import BASELINE, RARE_CALL, adopt, after, configure


def test_a_library_adopts_a_baseline_and_then_only_new_trouble_fails(opvet):
    baseline = adopt(opvet)
    baseline.write_text(baseline.read_text().replace('"comment":""', '"comment":"next release"'))
    adopted = baseline.read_text()
    assert opvet("check").status == 0
    assert opvet("check", "--seed", 5, "--jobs", 1, "--update-baseline").status == 0
    assert baseline.read_text() == adopted

    added = opvet.check(env=after("added"))
    assert added.status == 1
    assert {finding["op"]: finding["baselined"] for finding in added.findings} == {
        "story::scale": True,
        "story::shift": False,
    }
    assert "story::shift" in added.out
    assert "story::scale" not in added.out

    fixed = opvet.check(env=after("fixed"))
    assert fixed.status == 1
    assert [entry["op"] for entry in fixed.report["gate"]["stale"]] == ["story::scale"]
    assert "story::scale for composite/item" in fixed.out
    assert "is stale" in fixed.out

    assert opvet("check", "--update-baseline", env=after("fixed")).status == 0
    assert "composite/item" not in baseline.read_text()
    assert opvet("check", env=after("fixed")).status == 0
    assert opvet("check").status == 1


@pytest.mark.parametrize("narrower", [["story::twice"], ["--select", "composite/write"]])
def test_a_narrower_run_leaves_other_entries_alone(opvet, narrower):
    baseline = adopt(opvet)
    adopted = baseline.read_text()
    assert opvet("check", *narrower, env=after("fixed")).status == 0
    assert opvet("check", *narrower, "--update-baseline", env=after("fixed")).status == 0
    assert baseline.read_text() == adopted


def test_an_entrys_call_is_replayed_so_a_rare_fault_is_not_taken_for_fixed(opvet):
    adopt(opvet)
    assert opvet.check("--update-baseline", calls=[RARE_CALL]).rules() == {"composite/item"}
    for calls in (None, [call("story::rare", tensor([1.0]))]):
        result = opvet.check("story::rare", calls=calls)
        assert (result.status, result.rules()) == (0, {"composite/item"})
        assert opvet.check("story::rare", calls=calls, env=after("fixed")).report["gate"]["stale"]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("broken", "story::twice rejects a call that it accepted when the baseline was made"),
        ("blank", "story::twice was checked before and is now unchecked"),
    ],
)
def test_an_operator_that_is_no_longer_checked_fails_until_that_is_accepted(opvet, event, words):
    adopt(opvet)
    result = opvet("check", env=after(event))
    assert result.status == 1
    assert words in result.out
    assert "\x1b" not in result.out
    assert opvet("check", "--update-baseline", env=after(event)).status == 0
    assert opvet("check", env=after(event)).status == 0


def test_new_only_checks_what_is_new_or_has_another_schema(opvet):
    adopt(opvet)
    nothing = opvet.check("--new-only")
    assert (nothing.status, nothing.operators) == (0, {})
    changed = opvet.check("--new-only", env=after("added renamed"))
    assert (changed.status, set(changed.operators)) == (1, {"story::shift", "story::twice"})


def test_shards_merge_into_what_one_run_gives(opvet):
    adopt(opvet)
    story = after("added fixed")
    whole = opvet.check(env=story)
    shards = [f"{index}.json" for index in range(1, 6)]
    for index, name in enumerate(shards, 1):
        assert opvet("check", "--shard", f"{index}/5", "--json", name, env=story).status in (0, 1)
    merged = opvet.check(*reversed(shards), command="report")
    assert merged.status == whole.status == 1
    assert {**merged.report, "seconds": 0} == {**whole.report, "seconds": 0}

    opvet("check", "--shard", "1/5", "--seed", 1, "--json", "other.json", env=story)
    for cause, files in [
        ("missing", shards[1:]),
        ("repeated", [*shards, shards[0]]),
        ("mismatched", ["other.json", *shards[1:]]),
    ]:
        refused = opvet("report", *files)
        assert refused.status == 2
        assert f"{cause} shard" in refused.err


def test_denying_warnings_tightens_the_gate(opvet):
    configure(opvet.folder)
    (opvet.folder / BASELINE).touch()
    report = opvet.check().report
    report["findings"][0]["severity"] = "warning"
    (opvet.folder / "run.json").write_text(json.dumps(report))
    assert opvet("report", "run.json").status == 0
    assert opvet("report", "run.json", "--deny", "warnings").status == 1


def test_an_interrupted_run_is_partial_and_never_passes_or_updates(opvet):
    baseline = adopt(opvet)
    adopted = baseline.read_text()
    started = opvet.folder / "started"
    calls = opvet.calls_file([call("story::wait", tensor([1.0]), str(started))])
    command = [OPVET, "check", "--calls", calls, "--update-baseline", "--json", "run.json"]
    with subprocess.Popen(
        command, cwd=opvet.folder, env=after("slow"), stdout=subprocess.PIPE, text=True
    ) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        out = process.stdout.read()
    assert "with 1 operator not reached" in out
    assert "story::wait" not in out
    report = json.loads((opvet.folder / "run.json").read_text())
    assert (process.returncode, report["partial"], report["gate"]["passed"]) == (2, True, False)
    assert opvet("report", "run.json", "--update-baseline").status == 2
    assert baseline.read_text() == adopted


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--html", "nowhere/report.html"], "cannot write nowhere/report.html"),
        (["--json", BASELINE], "it is also an input"),
        (["--junit", "out", "--sarif", "./out"], "it is also another output"),
        (["--baseline", "mistyped"], "mistyped: there is no such baseline"),
        (["--no-config", "--new-only"], "--new-only needs --baseline"),
    ],
)
def test_bad_paths_are_refused_before_the_run(opvet, arguments, cause):
    configure(opvet.folder)
    (opvet.folder / BASELINE).touch()
    result = opvet("check", *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_a_full_disk_under_one_output_does_not_cost_the_others(opvet):
    adopt(opvet)
    result = opvet("check", "--json", "/dev/full", "--junit", "junit.xml")
    assert result.status == 2
    assert "No space left on device" in result.err
    assert "story::scale" in (opvet.folder / "junit.xml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_config_and_baseline_are_read_as_windows_saves_them_and_from_a_subfolder(opvet, encoding):
    for path in (adopt(opvet), opvet.folder / "opvet.toml"):
        path.write_text(path.read_text().replace("\n", " \n\n"), encoding=encoding, newline="\r\n")
    (opvet.folder / ".git").mkdir()
    (opvet.folder / "é b").mkdir()
    result = Program(opvet.folder / "é b").check()
    assert (result.status, [finding["baselined"] for finding in result.findings]) == (0, [True])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('librarys = ["a.so"]', "unknown key 'librarys'; did you mean 'libraries'?"),
        ('select = ["compsite"]', "did you mean 'composite'?"),
        ("format = 2", "this opvet reads configs with format = 1"),
        ("jobs = 0", "'jobs' must be a number from 1 to 1024"),
        ("seed = 1e72", "'seed' must be a number from 0 to"),
        ('deny = "all"', "'deny' takes errors or warnings"),
        ("specs = [1]", "'specs' takes text"),
        ("baseline = ", "expected value"),
    ],
)
def test_a_mistake_in_the_config_is_named_with_its_line(opvet, line, cause):
    (opvet.folder / "opvet.toml").write_text(f"# ours\n{line}\n")
    result = opvet("check")
    assert result.status == 2
    assert "opvet.toml:2: " in result.err
    assert cause in result.err


def test_a_warning_on_invented_complex_values_stays_one_when_it_is_replayed(opvet):
    op = "verdicts::forgets_conj"
    arguments = ["--load", library("verdicts"), op, "--select", "autograd/wrong", "--baseline", BASELINE]
    opvet.check(*arguments, "--update-baseline")
    again = opvet.check(*arguments)
    assert [(f["severity"], f["baselined"]) for f in again.findings] == [("warning", True)]
    assert "dtype-kind" in again.findings[0]["call"]["invented"]
    assert (again.status, again.operators[op]["checks"]["gradient"]["status"]) == (0, "pass")
