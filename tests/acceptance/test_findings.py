"""What a stranger gets of the errors on the field operators: a line, and a script."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from conftest import ROOT, Program

DATA = Path(os.environ["OPVET_DATA"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    opvet = Program(tmp_path_factory.mktemp("field"), (sys.executable, "-m", "opvet"))
    files = [
        "--import",
        DATA / "field_ops.py",
        "--spec",
        DATA / "field_spec.toml",
        "--calls",
        DATA / "field_calls.jsonl",
    ]
    return opvet.folder, opvet.check(*files, "--reproducers", "scripts")


def test_nineteen_errors_in_twenty_name_a_line_of_the_file(run):
    places = [one["location"] for one in run[1].findings if one["severity"] == "error"]
    assert (
        sum(place["file"].endswith("field_ops.py") and place["line"] > 0 for place in places)
        >= 0.95 * len(places)
        > 0
    )


def test_nine_scripts_in_ten_fail_now_and_pass_on_the_twin(run):
    command = [
        sys.executable,
        ROOT / "tools" / "confirm.py",
        "report.json",
        "scripts",
        "--sample",
        "999",
        "--twin",
        "_ok",
    ]
    done = subprocess.run(command, cwd=run[0], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_fused_optimisers_have_few_causes(tmp_path):
    result = Program(tmp_path).check("aten::_fused_ada*", "--select", "layout")
    assert 0 < len({one["cause_id"] for one in result.findings}) <= 6 < len(result.findings)
