"""The Triton RMSNorm in the acceptance data, whose folder OPVET_DATA names, with no calls given."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from conftest import Program
from python_door import COMMAND, with_triton

DATA = Path(os.environ["OPVET_DATA"])
RULES = {
    "unmasked_load": "layout/bounds",
    "unmasked_store": "layout/bounds",
    "last_block_only": "values/reference",
    "input_strides": "layout/strided",
    "gradient_strides": "layout/strided",
    "mean_term": "autograd/wrong",
}


def test_the_sound_norms_pass_and_each_bug_is_found(tmp_path):
    files = ["--import", DATA / "triton_ops.py", "--spec", DATA / "triton_spec.toml"]
    result = Program(tmp_path, COMMAND).check(
        "--triton-interpreter", *files, "tiled::*", "triton_ops:Norm", env=with_triton()
    )
    assert {name for name, entry in result.operators.items() if entry["status"] == "pass"} == {
        "tiled::norm_ok",
        "triton_ops:Norm",
    }
    assert [
        bug for bug, rule in RULES.items() if rule not in result.rules(f"tiled::norm_{bug}", "error")
    ] == []
