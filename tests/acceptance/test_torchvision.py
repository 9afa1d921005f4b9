"""torchvision's calls in the acceptance data, whose folder OPVET_DATA names."""

import importlib.util
import json
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from conftest import Program

CALLS = Path(os.environ["OPVET_DATA"]) / "torchvision_calls.jsonl"


@pytest.mark.skipif(importlib.util.find_spec("torchvision") is None, reason="torchvision is not installed")
def test_the_torchvision_calls_give_what_their_notes_say(tmp_path):
    calls = [json.loads(line) for line in CALLS.read_text().splitlines()]
    result = Program(tmp_path, (sys.executable, "-m", "opvet")).check(
        "--import", "torchvision", "--calls", CALLS
    )
    expected = {(call["op"], call["note"]["rule"]) for call in calls if "rule" in call["note"]}
    assert expected - {(finding["op"], finding["rule"]) for finding in result.findings} == set()
    errors = [
        (finding["op"], finding["rule"]) for finding in result.findings if finding["severity"] == "error"
    ]
    assert [
        (op, rule) for op, rule in errors if op.startswith("torchvision::") and rule.startswith("composite/")
    ] == []
