"""A real library, whose autograd and fake kernels are in Python."""

import importlib.util
from pathlib import Path

import pytest
from conftest import ROOT, Program
from python_door import COMMAND

TORCHVISION = importlib.util.find_spec("torchvision")
pytestmark = pytest.mark.skipif(TORCHVISION is None, reason="torchvision is in the 2.13 environment only")


def test_the_example_spec_finds_the_dtype_fault_of_deform_conv2d(tmp_path):
    spec = ROOT / "examples" / "torchvision.toml"
    arguments = ["torchvision::deform_conv2d", "--import", "torchvision", "--spec", spec]
    result = Program(tmp_path, COMMAND).check(*arguments, "--select", "dtype/meta,composite")
    assert result.rules(severity="error") == {"dtype/meta"}


def test_the_native_program_loads_a_library_that_refers_to_python(opvet):
    result = opvet("list", "--load", Path(TORCHVISION.origin).with_name("image.so"))
    assert "image::decode_png" in result.out
