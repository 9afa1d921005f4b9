"""The script that confirms a report's errors without opvet."""

import importlib.util
import json
import subprocess
import sys

import pytest
from conftest import EXAMPLES, ROOT, call, library, tensor

FAULTY = ["cube", "weigh", "grand_total", "squash", "guarded_log", "amplify", "prefix_sums", "pad_end"]


pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="the script needs PyTorch for Python"
)


def confirm(report):
    command = [sys.executable, "-m", "tools.confirm", report]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_it_confirms_real_faults_and_not_the_same_findings_on_their_twins(opvet, tmp_path):
    x = tensor([0.5, 1.5, 2.5, 3.5], shape=[2, 2], requires_grad=True)
    calls = [call(f"example::{name}", *[x] * (2 if name == "weigh" else 1)) for name in FAULTY]
    result = opvet.check("--load", EXAMPLES, "--select", "autograd,schema,layout", calls=calls)
    real = [finding for finding in result.findings if finding["severity"] == "error"]
    assert {finding["op"] for finding in real} == {entry["op"] for entry in calls}

    twins = [f | {"op": f["op"] + "_fixed", "call": f["call"] | {"op": f["op"] + "_fixed"}} for f in real]
    report = tmp_path / "mixed.json"
    report.write_text(json.dumps(result.report | {"findings": real + twins}))
    done = confirm(report)

    *lines, summary = done.stdout.splitlines()
    for line in lines:
        verdict, _, op = line.split()[:3]
        assert verdict == ("UNCONFIRMED" if op.endswith("_fixed") else "confirmed"), line
    assert summary.startswith(f"{len(real)} of {2 * len(real)} confirmed")
    assert done.returncode == 1


def test_it_confirms_accidents_and_wrong_strides_on_calls_that_opvet_changed(opvet):
    names = ["asserts_on_half", "meta_asserts", "meta_keeps_strides"]
    calls = [call(f"verdicts::{name}", {"tensor": {"dtype": "float32", "shape": [2, 3]}}) for name in names]
    result = opvet.check("--load", library("verdicts"), "--select", "meta,runtime", calls=calls)
    assert result.rules(severity="error") == {"runtime/rejects", "meta/raises", "meta/strides"}
    assert any("invented" in finding["call"] for finding in result.findings)
    done = confirm(opvet.folder / "report.json")
    assert done.returncode == 0, done.stdout + done.stderr
