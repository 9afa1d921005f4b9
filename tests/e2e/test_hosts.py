"""Large calls at a memory limit, sanitized libraries, signal handlers, `--checks` and later reports."""

import json
import re

import pytest
from conftest import EXAMPLES, ROOT, call, library, tensor

X = tensor([1.0, 2.0, 3.0])


def drawn(*shape):
    return {"tensor": {"dtype": "float32", "shape": shape}}


def line_of(finding, name):
    source = (ROOT / "tests" / "libraries" / f"{name}.cpp").read_text().splitlines()
    return source[finding["location"]["line"] - 1]


def test_a_check_that_runs_out_of_memory_on_a_large_call_blames_nobody_and_runs_on_the_reduced_one(opvet):
    result = opvet.check(
        "--memory-limit", 100, "--checks", "precision,second", calls=[call("aten::silu", drawn(512, 4096))]
    )
    checks = result.operators["aten::silu"]["checks"]
    assert (result.status, result.findings) == (0, [])
    assert result.operators["aten::silu"]["gaps"] == ["precision"]
    assert checks["precision"]["reason"].endswith(
        "only on the reduced call aten::silu(self: float32[4,4096])"
    )
    assert checks["second"]["status"] == "pass"


@pytest.mark.parametrize(("times", "rules"), [(400_000, set()), (4, {"runtime/timeout"})])
def test_a_call_that_is_large_only_in_its_result_may_be_slow_in_another_dtype(opvet, times, rules):
    slow = call("hostile::repeats_slowly_in_double", X, times)
    arguments = ["--load", library("hostile"), "--checks", "precision", "--timeout", 1]
    result = opvet.check(*arguments, calls=[slow])
    check = result.operators[slow["op"]]["checks"]["precision"]
    assert result.rules() == rules
    assert ("a call is too large" in check["reason"]) == (not rules)


def test_a_call_that_does_not_fit_at_all_is_unchecked_with_the_reason(opvet):
    result = opvet.check("--memory-limit", 64, calls=[call("aten::silu", drawn(4096, 4096))])
    assert (result.status, result.findings) == (2, [])
    assert "--memory-limit of 64 MiB" in result.operators["aten::silu"]["reason"]


def test_the_script_of_a_large_call_is_short_and_makes_the_same_values_each_time(opvet):
    large = call("hostile::aborts", drawn(512, 1024))
    result = opvet.check("--load", library("hostile"), "--reproducers", "scripts", calls=[large])
    script = (opvet.folder / "scripts" / f"{result.findings[0]['id']}.py").read_text()
    assert len(script) < 20_000
    names = {"torch": pytest.importorskip("torch")}
    exec(re.search(r"def tensors\(\):\n(    .*\n)+", script)[0], names)
    first, second = (names["tensors"]()["x"] for _ in range(2))
    assert first.shape == (512, 1024)
    assert first.equal(second)
    assert 0.09 < first.abs().min() < 1.9 < first.abs().max() <= 2


def test_address_sanitizers_reports_are_findings_with_their_lines(opvet):
    names = ["reads_within", "reads_past_a_tensor", "writes_past_a_buffer"]
    calls = [call(f"sanitized::{name}", X) for name in names]
    result = opvet.check(
        "--load",
        library("sanitized"),
        "--checks",
        "forward,uninitialized",
        "--reproducers",
        "scripts",
        calls=calls,
    )
    found = {finding["op"]: finding for finding in result.findings}
    assert result.operators["sanitized::reads_within"]["status"] == "pass"
    for name, access in [("reads_past_a_tensor", "read"), ("writes_past_a_buffer", "write")]:
        finding = found[f"sanitized::{name}"]
        assert (finding["rule"], finding["severity"]) == ("runtime/crash", "error")
        assert (
            f"AddressSanitizer reports heap-buffer-overflow, in a {access} of 4 bytes" in finding["message"]
        )
        assert line_of(finding, "sanitized").endswith(f"// {name}")
        assert "LD_PRELOAD" in (opvet.folder / "scripts" / f"{finding['id']}.py").read_text()


def test_the_memory_that_address_sanitizer_holds_back_is_not_the_operators(opvet):
    sound = call("sanitized::reads_within", drawn(500, 1000))
    arguments = ["--load", library("sanitized"), "--memory-limit", 100, "--select", "layout,values"]
    result = opvet.check(*arguments, "--ignore", "layout/strided", calls=[sound])
    assert (result.findings, result.operators[sound["op"]]["gaps"]) == ([], [])


def test_a_librarys_handler_mends_its_own_faults_and_hides_no_others(opvet):
    calls = [call(f"own_handler::{name}", X) for name in ("faults_and_recovers", "reads_memory", "segfaults")]
    result = opvet.check("--load", library("own_handler"), "--select", "composite", calls=calls)
    assert result.operators["own_handler::faults_and_recovers"]["status"] == "pass"
    assert result.rules("own_handler::reads_memory") == {"composite/data"}
    (crash,) = [finding for finding in result.findings if finding["rule"] == "runtime/crash"]
    assert "SIGSEGV" in crash["message"]
    assert line_of(crash, "own_handler").endswith("// segfaults")


def test_checks_runs_only_those_named_and_leaves_the_baseline_of_the_others(opvet):
    gate = ["--load", EXAMPLES, "example::add_bias", "--baseline", "baseline.jsonl"]
    assert opvet.check(*gate, "--update-baseline").status == 0
    adopted = (opvet.folder / "baseline.jsonl").read_text()
    result = opvet.check(*gate, "--checks", "mode, schema", "--update-baseline")
    assert (result.status, set(result.operators["example::add_bias"]["checks"])) == (0, {"mode", "schema"})
    assert opvet.check(*gate).status == 0
    assert (opvet.folder / "baseline.jsonl").read_text().count("\n") == adopted.count("\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--checks", "foward"], "unknown check 'foward'; did you mean 'forward'?"),
        (["--checks", "compile"], "needs Python"),
        (["--checks", "backend"], "needs --device"),
        (["--checks", "forward", "--select", "dtype"], "has no rule left"),
    ],
)
def test_a_check_that_cannot_run_is_refused_with_the_cause(opvet, arguments, cause):
    result = opvet("check", "aten::sin", *arguments)
    assert result.status == 2
    assert cause in result.err


def test_a_report_of_a_later_release_is_read_and_its_new_rule_gates(opvet):
    report = opvet.check("--load", EXAMPLES, "example::add_bias", "--select", "composite").report
    finding = report["findings"][0]
    report["findings"] = [finding]
    finding |= {"rule": "energy/waste", "symptom": "heat", "invented": ["voltage"], "joules": 3}
    finding["call"] |= {"stream": 1, "invented": ["voltage"]}
    finding["call"]["args"][0]["tensor"]["pinned"] = True
    report["environment"]["rules"].append("energy/waste")
    report["weather"] = "fine"
    (opvet.folder / "later.json").write_text(json.dumps(report))
    outputs = ["--html", "a.html", "--sarif", "a.sarif", "--junit", "a.xml", "--reproducers", "scripts"]
    result = opvet.check("later.json", *outputs, command="report")
    assert (result.status, result.rules()) == (1, {"energy/waste"})
    assert "error[energy/waste]" in result.out
    run = json.loads((opvet.folder / "a.sarif").read_text())["runs"][0]
    assert run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]["id"] == "energy/waste"
    update = opvet("report", "later.json", "--baseline", "b.jsonl", "--update-baseline")
    assert (update.status, (opvet.folder / "b.jsonl").exists()) == (2, False)
    assert "it takes a later opvet" in update.err
