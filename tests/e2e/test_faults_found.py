"""Runs the examples of docs/faults-found.md, on the releases that the page names."""

import doctest
import importlib.util
import json
import re

import pytest
from conftest import ROOT

torch = pytest.importorskip("torch")

PAGE = (ROOT / "docs" / "faults-found.md").read_text()
IMPORTS = PAGE.partition("\n## ")[0]
OF_PYTORCH, _, OF_TORCHVISION = PAGE.partition("\n## torchvision\n")


def entries(text):
    return [pytest.param(entry, id=entry.partition("\n")[0]) for entry in text.split("\n### ")[1:]]


def run(text):
    examples = doctest.DocTestParser().get_doctest(text.replace("\n```", "\n\n"), {}, "page", None, 0)
    assert any(example.want for example in examples.examples)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0


@pytest.mark.skipif(not torch.__version__.startswith("2.14."), reason="the page is about PyTorch 2.14")
@pytest.mark.parametrize("entry", entries(OF_PYTORCH))
def test_pytorch_has_the_fault(entry):
    run(IMPORTS + entry)


@pytest.mark.skipif(
    not importlib.util.find_spec("torchvision"), reason="torchvision is in the 2.13 environment only"
)
@pytest.mark.parametrize("entry", entries(OF_TORCHVISION))
def test_torchvision_has_the_fault(entry):
    run(IMPORTS + OF_TORCHVISION.partition("\n### ")[0] + entry)


def test_the_baseline_of_aten_has_each_finding_that_the_page_names():
    lines = map(json.loads, (ROOT / "gate" / "aten-baseline.jsonl").read_text().splitlines())
    named = set(re.findall(r"Found as `(\S+)` in `(\S+)`", PAGE))
    assert named
    assert named - {(line.get("rule"), line.get("op")) for line in lines} == set()
