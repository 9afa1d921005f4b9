"""The script that confirms a report's errors without opvet."""

import importlib.util
import json
import subprocess
import sys

import pytest
from conftest import EXAMPLES, ROOT, call, tensor

FAULTY = ["cube", "weigh", "grand_total", "squash", "guarded_log", "amplify", "prefix_sums", "pad_end"]


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="the script needs PyTorch for Python")
def test_it_confirms_real_faults_and_not_the_same_findings_on_their_twins(opvet, tmp_path):
    x = tensor([0.5, 1.5, 2.5, 3.5], shape=[2, 2], requires_grad=True)
    calls = [call(f"example::{name}", *[x] * (2 if name == "weigh" else 1)) for name in FAULTY]
    result = opvet.check("--load", EXAMPLES, "--select", "autograd,schema,layout", calls=calls)
    real = [finding for finding in result.findings if finding["severity"] == "error"]
    assert {finding["op"] for finding in real} == {entry["op"] for entry in calls}

    twins = [f | {"op": f["op"] + "_fixed", "call": f["call"] | {"op": f["op"] + "_fixed"}} for f in real]
    report = tmp_path / "mixed.json"
    report.write_text(json.dumps(result.report | {"findings": real + twins}))
    done = subprocess.run(
        [sys.executable, "-m", "tools.confirm", report], cwd=ROOT, capture_output=True, text=True, check=False
    )

    *lines, summary = done.stdout.splitlines()
    for line in lines:
        verdict, _, op = line.split()[:3]
        assert verdict == ("UNCONFIRMED" if op.endswith("_fixed") else "confirmed"), line
    assert summary.startswith(f"{len(real)} of {2 * len(real)} confirmed")
    assert done.returncode == 1
