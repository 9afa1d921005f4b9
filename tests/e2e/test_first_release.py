"""The files and the program of tests/first_release, with this release."""

import json
import shutil
import sys

import pytest
from conftest import ROOT, Program
from python_door import COMMAND


@pytest.fixture
def opvet(tmp_path):
    return Program(shutil.copytree(ROOT / "tests/first_release", tmp_path / "shop"), COMMAND)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_program_runs_and_records_the_same_calls(opvet):
    done = Program(opvet.folder, (sys.executable,))("program.py", "again.jsonl")
    assert done.status == 0, done.err
    assert lines_of(opvet.folder / "again.jsonl") == lines_of(opvet.folder / "calls.jsonl")


def test_the_gate_passes_with_the_config_spec_calls_and_baseline(opvet):
    old = json.loads((opvet.folder / "report.json").read_text())
    result = opvet.check()
    assert result.status == 0, result.out
    assert {one["id"] for one in result.findings if one["baselined"]} == {
        one["id"] for one in old["findings"]
    }
    assert result.operators["shop::scale"]["calls"] == 2
    assert result.operators["shop::count"]["waived"][0]["reason"] == "it is only used for logging"


def test_an_update_keeps_the_entries_of_the_baseline(opvet):
    def ids():
        return {line["id"] for line in lines_of(opvet.folder / "baseline.jsonl") if "id" in line}

    before = ids()
    assert opvet.check("--update-baseline").status == 0
    assert before
    assert before <= ids()
    assert opvet.check().status == 0


@pytest.mark.parametrize("spec", ["spec.toml", "drafted-spec.toml"])
def test_a_spec_gives_calls(opvet, spec):
    result = opvet.check(
        "--no-config", "--import", "shop_ops.py", "--spec", spec, "--select", "composite", "shop::scale"
    )
    entry = result.operators["shop::scale"]
    assert (entry["status"], entry["source"]) == ("pass", "spec")


def test_the_report_is_read_whole_and_rendered(opvet):
    old = json.loads((opvet.folder / "report.json").read_text())
    outputs = ["--html", "r.html", "--junit", "r.xml", "--json", "r.json"]
    assert opvet("report", "report.json", "--baseline", "baseline.jsonl", *outputs).status == 0
    new = json.loads((opvet.folder / "r.json").read_text())
    for part in ("operators", "findings"):
        for before, after in zip(old[part], new[part], strict=True):
            assert {key: after.get(key) for key in before} == before
    for name in ("r.html", "r.xml"):
        assert old["findings"][0]["message"] in (opvet.folder / name).read_text()


def test_the_corpus_is_replayed(opvet):
    (saved,) = (opvet.folder / "corpus").iterdir()
    options = ["--no-config", "--import", "shop_ops.py", "shop::wide", "--select", "composite", "--cases", 1]
    (finding,) = opvet.check(*options, "--corpus", "corpus", command="fuzz").findings
    assert finding["call"]["args"] == lines_of(saved)[0]["args"]
