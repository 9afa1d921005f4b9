"""Every finding has a place in the author's code."""

import re
from pathlib import Path

from conftest import EXAMPLES, ROOT, Program, call, tensor
from python_door import COMMAND

SOURCE = ROOT / "tests" / "libraries" / "placed_ops.py"


def test_a_python_finding_names_a_line_of_the_part_at_fault(tmp_path):
    marks = [
        (re.search(r"  # (\w+) (\S+)$", line), number)
        for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    ]
    wanted = {(f"placed::{mark[1]}", mark[2]): number for mark, number in marks if mark}
    x = tensor([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], shape=[2, 3])
    y = tensor([2.0] * 6, shape=[2, 3])
    calls = [call(op, x, y) if op == "placed::product" else call(op, x) for op, _ in wanted]
    result = Program(tmp_path, COMMAND).check("--import", SOURCE, calls=calls)
    found = {(one["op"], one["rule"]): one for one in result.findings}
    assert {key: found[key]["location"]["line"] for key in wanted} == wanted
    assert {one["location"]["file"] for one in result.findings} == {str(SOURCE)}
    assert "placed" not in found["placed::scribbles", "schema/mutation"]
    writes = [
        one
        for one in result.findings
        if one["op"] == "placed::writing_backward" and one["severity"] == "error"
    ]
    assert len({one["cause_id"] for one in writes if "placed" not in one}) == 1 < len(writes)
    assert "in too_wide (near the fault, which shows in its fake kernel)" in result.out
    assert "(where it is defined)" in result.out


def test_each_finding_in_the_example_library_names_a_line_of_it(opvet):
    findings = opvet.check("--load", EXAMPLES).findings
    assert {Path(one["location"]["file"]).parent.name for one in findings} == {"ops"}
    (wrong,) = (one for one in findings if (one["op"], one["rule"]) == ("example::cube", "autograd/wrong"))
    assert (wrong["part"], wrong["location"]["function"].endswith("backward")) == ("backward", True)
