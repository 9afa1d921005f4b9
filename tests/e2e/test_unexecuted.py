"""Operators for CUDA alone, on a machine without it."""

import pytest
from conftest import Program
from python_door import COMMAND as PYTHON

OPS = """
import torch

def define(name, fake):
    schema = "(Tensor x) -> Tensor"
    torch.library.custom_op(f"far::{name}", torch.clone, mutates_args=(), device_types="cuda", schema=schema)
    torch.library.register_fake(f"far::{name}", fake)

define("sums_ok", lambda x: x.new_empty(x.shape[0]))
define("misspelt", lambda x: x.new_emtpy(x.shape[0]))
define("pinned", lambda x: x.new_empty(int(x.shape[0])))
define("narrowed", lambda x: x.new_empty(x.shape[0], dtype=torch.int32))
define("always_float", lambda x: x.new_empty(x.shape[0], dtype=torch.float32))
define("transposed", lambda x: x.new_empty(x.shape[1]))
"""
SPEC = """
[[operator]]
name = "far::*"
args.x = "floating[N, 5]"
let.N = "size(2, 4)"
returns = { dtype = "same_as(x)", shape = "[N]" }
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("unexecuted"), PYTHON)
    (program.folder / "far.py").write_text(OPS)
    (program.folder / "spec.toml").write_text(SPEC)
    return program.check("--import", "far", "--spec", "spec.toml")


def test_a_sound_fake_kernel_is_checked_and_the_operator_is_still_no_pass(result):
    sound = result.operators["far::sums_ok"]
    assert (sound["status"], result.rules("far::sums_ok")) == ("unchecked", set())
    assert sound["reason"].startswith("not executed: it has no CPU kernel")
    assert {name: check["status"] for name, check in sound["checks"].items()} == dict.fromkeys(
        ("declared", "meta", "symbolic"), "pass"
    )


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("misspelt", "meta/raises"),
        ("pinned", "transform/symbolic"),
        ("narrowed", "dtype/declared"),
        ("always_float", "dtype/declared"),
        ("transposed", "meta/shape"),
    ],
)
def test_a_faulty_fake_kernel_fails(result, name, rule):
    assert result.rules(f"far::{name}", "error") == {rule}
