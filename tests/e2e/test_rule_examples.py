"""Holds docs/examples.md to the example library."""

import re
from collections import defaultdict, namedtuple

import pytest
from conftest import EXAMPLES, ROOT, Program
from python_door import COMMAND

Row = namedtuple("Row", "rule name source options cells")
ROW = re.compile(r"^\| `(\S+)` \| \[(\w+)\]\(\.\./(\S+)\)(?: with `(.+?)`)? \|(.+)$", re.MULTILINE)
ROWS = [Row(*cells) for cells in ROW.findall((ROOT / "docs/examples.md").read_text())]
LIBRARY = [
    *("--load", EXAMPLES, "--import", "examples/example_ops.py"),
    *("--spec", "examples/declared.toml", "--spec", "examples/example_ops.toml"),
]
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.rule)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One run for each set of options."""
    opvet = Program(tmp_path_factory.mktemp("rules"), COMMAND)
    (opvet.folder / "examples").symlink_to(ROOT / "examples")
    names = defaultdict(list)
    for row in ROWS:
        names[row.options] += [f"example::{row.name}", f"example::{row.name}_fixed"]
    return {options: opvet.check(*LIBRARY, *options.split(), *ops) for options, ops in names.items()}


def test_each_rule_has_one_row(opvet):
    assert sorted(row.rule for row in ROWS) == sorted(
        line.split()[0] for line in opvet("explain").out.splitlines()
    )


def test_each_check_is_in_the_manuals_table(opvet):
    table = (ROOT / "docs/rules.md").read_text().partition("## Checks")[2]
    listed = re.findall("`(.+?)`", "".join(re.findall(r"^\|.+?\|", table, re.MULTILINE)))
    known = opvet("check", "aten::sin", "--checks", "no such name").err.partition("the checks are ")[2]
    assert sorted(listed) == sorted(known.strip().split(", "))


@each_row
def test_the_quoted_code_is_in_the_source(row):
    source = (ROOT / row.source).read_text()
    assert [text for text in (row.name, *re.findall("`(.+?)`", row.cells)) if text not in source] == []


@each_row
def test_the_operator_breaks_the_rule_and_its_twin_passes(results, row):
    result, twin = results[row.options], f"example::{row.name}_fixed"
    assert row.rule in result.rules(f"example::{row.name}")
    assert row.rule not in result.rules(twin)
    assert result.operators[twin]["status"] == "pass"
