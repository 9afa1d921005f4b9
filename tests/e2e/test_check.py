"""The check, list and explain commands on given calls."""

import json
import os
import pty
import shutil
import subprocess

import pytest
from conftest import EXAMPLES, OPVET, ROOT, call, tensor

X = tensor([0.5, -1.5, 2.0])
NARROW = call("aten::narrow.Tensor", X, 0, tensor([1], "int64", []), 1)
ADD_BIAS = call("example::add_bias", X, X)


def test_a_fault_in_pytorch_is_found_and_its_call_reproduces_it(opvet):
    result = opvet.check("--select", "composite", "--seed", 5, calls=[NARROW, call("aten::sin", X)])
    (finding,) = result.findings
    assert result.status == 1
    assert (finding["rule"], finding["check"], finding["wrapped"]) == ("composite/item", "forward", ["start"])
    assert finding["trace"][-1] == "aten::_local_scalar_dense"
    assert "narrow" in finding["location"]["function"]
    assert result.operators["aten::sin"]["status"] == "pass"
    assert opvet.check("--select", "composite", calls=[finding["call"]]).findings == [finding]


def test_a_finding_shows_the_source_line(opvet):
    result = opvet.check("--load", EXAMPLES, "--select", "composite", calls=[ADD_BIAS])
    assert "error[composite/write]: example::add_bias writes a wrapped tensor into a plain one" in result.out
    assert "total.add_(bias);" in result.out
    location = result.findings[0]["location"]
    assert (
        "total.add_(bias);"
        in (ROOT / "examples/ops/composite.cpp").read_text().splitlines()[location["line"] - 1]
    )


@pytest.mark.parametrize(
    ("flag", "function"), [("--strip-debug", "example::add_bias"), ("--strip-all", "lib.so+0x")]
)
def test_without_debug_information_the_finding_stays_in_the_library_with_the_same_id(opvet, flag, function):
    stripped = opvet.folder / "lib.so"
    subprocess.run(
        [shutil.which("strip") or os.environ["CXX"].replace("g++", "strip"), flag, "-o", stripped, EXAMPLES],
        check=True,
    )
    (full,) = opvet.check("--load", EXAMPLES, "--select", "composite", calls=[ADD_BIAS]).findings
    (bare,) = opvet.check("--load", stripped, "--select", "composite", calls=[ADD_BIAS]).findings
    assert bare["id"] == full["id"]
    assert bare["location"]["function"].startswith(function)
    assert bare["location"]["file"] == ""


def test_ignored_rules_do_not_fail_and_patterns_narrow_the_calls(opvet):
    assert opvet.check("--select", "composite", "--ignore", "composite/item", calls=[NARROW]).status == 0
    result = opvet.check("--select", "composite", "aten::s?n", calls=[NARROW, call("aten::sin", X)])
    assert (result.status, list(result.operators)) == (0, ["aten::sin"])


def test_a_run_in_which_every_call_is_rejected_is_no_pass(opvet):
    result = opvet.check("--select", "composite", calls=[call("aten::mm", X, X)])
    assert result.status == 2
    assert result.operators["aten::mm"]["status"] == "unchecked"
    assert "matrix" in result.operators["aten::mm"]["reason"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check"], "no operator is named"),
        (["chekc"], "did you mean 'check'?"),
        (["check", "aten::matmull"], "did you mean 'aten::matmul'?"),
        (["check", "aten::sin", "--select", "compsite"], "did you mean 'composite'?"),
        (["check", "aten::sin", "--jobs", "0"], "--jobs"),
        (["check", "aten::sin", "--shard", "0/2"], "--shard"),
        (["check", "--calls", "absent.jsonl"], "absent.jsonl: cannot read it"),
        (["check", "--load", "absent.so"], "cannot load absent.so"),
        (["check", "--load", __file__], "ELF"),
        (["check", "--import", "torchvision"], "python -m opvet"),
        (["explain", "composite/itme"], "did you mean 'composite/item'?"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(opvet, arguments, words):
    result = opvet(*arguments)
    assert result.status == 2
    assert words in result.err


@pytest.mark.parametrize(
    ("bad", "words"),
    [(call("aten::sinn", X), "did you mean"), (call("aten::sin"), "needs the argument 'self'")],
)
def test_a_call_that_cannot_be_made_is_refused_with_its_line(opvet, bad, words):
    result = opvet.check(calls=[NARROW, bad])
    assert (result.status, result.report) == (2, None)
    assert "calls.jsonl:2: " in result.err
    assert words in result.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_calls_file_saved_on_windows_reads_the_same_in_any_locale(opvet, encoding):
    expected = opvet.check("--select", "composite", calls=[NARROW]).findings
    path = opvet.folder / "appels d'été.json"
    path.write_text(json.dumps([{**NARROW, "note": "é"}], indent=2), encoding=encoding, newline="\r\n")
    assert (
        opvet.check(
            "--select", "composite", "--calls", path, env={**os.environ, "LC_ALL": "de_DE.UTF-8"}
        ).findings
        == expected
    )


def test_list_shows_schemas_kernels_and_the_source_of_calls(opvet):
    out = opvet("list", "--load", EXAMPLES).out
    assert (
        "example::add_bias(Tensor x, Tensor bias) -> Tensor\n"
        "    kernels: CompositeImplicitAutograd\n    calls:   guessed" in out
    )
    assert "aten::" not in out


def test_explain_and_the_manual_cover_every_rule(opvet):
    rules = [line.split()[0] for line in opvet("explain").out.splitlines()]
    manual = (ROOT / "docs/rules.md").read_text()
    assert len(rules) == 51
    assert [rule for rule in rules if f"`{rule}`" not in manual] == []
    assert "vmap" in opvet("explain", "composite/item").out


def test_a_terminal_gets_a_progress_bar_and_a_log_does_not(opvet):
    calls = opvet.calls_file([call("aten::sin", X)])
    reader, terminal = pty.openpty()
    subprocess.run(
        [OPVET, "check", "--calls", calls],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    assert b"0/1 operators" in os.read(reader, 4096)
    assert "\r" not in opvet("check", "--calls", calls).err
