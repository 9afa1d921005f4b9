import json
import math

import pytest
from conftest import EXAMPLES, ROOT

RARE = json.loads((ROOT / "examples" / "expected" / "rare.json").read_text())

# The fewest elements with which each fault shows. An empty tensor would make the call exotic.
SMALLEST = {
    "example::block_sum": 17,
    "example::count_along": 1,
    "example::count_negative": 1,
    "example::doubled": 1,
    "example::peak_index": 32,
    "example::positive_mask": 32,
    "example::rescale": 64,
    "example::sign_code": 1,
    "example::tail_percent": 64,
}


def elements(call):
    tensors = [value["tensor"] for value in call["args"] if isinstance(value, dict) and "tensor" in value]
    return sum(math.prod(tensor["shape"]) for tensor in tensors)


def fuzz(opvet, *args):
    return opvet.check(*args, "--load", EXAMPLES, command="fuzz")


@pytest.mark.parametrize("op", [op for op, rules in RARE.items() if rules])
def test_a_rare_fault_is_found_and_shrunk_and_its_twin_passes(opvet, op):
    (rule,) = RARE[op]
    select = "composite/item" if rule == "runtime/crash" else rule
    result = fuzz(opvet, op, op + "_fixed", "--select", select, "--cases", 600)
    (finding,) = result.findings
    assert (finding["op"], finding["rule"]) == (op, rule)
    assert elements(finding["call"]) <= 2 * SMALLEST[op]
    assert result.operators[op + "_fixed"]["status"] == "pass"


def test_the_corpus_shows_a_fault_again_at_once_and_check_reads_it(opvet):
    args = ("example::block_sum", "--select", "composite")
    first = fuzz(opvet, *args, "--cases", 300)
    again = fuzz(opvet, *args, "--cases", 1)
    assert (again.status, again.findings[0]["call"]) == (1, first.findings[0]["call"])
    assert "1 replayed from the corpus" in again.out
    saved = opvet.folder / ".opvet" / "corpus" / "example.block_sum.jsonl"
    checked = opvet.check("--load", EXAMPLES, "--calls", saved, "--select", "composite")
    assert checked.findings[0]["id"] == first.findings[0]["id"]


def test_a_seed_gives_the_same_findings_with_any_number_of_jobs(opvet):
    args = ("example::doubled", "example::block_sum", "--select", "composite", "--cases", 100, "--no-corpus")
    one, two = (fuzz(opvet, *args, "--seed", 7, "--jobs", jobs) for jobs in (1, 2))
    assert one.findings
    assert one.findings == two.findings
    assert not (opvet.folder / ".opvet").exists()


def test_the_report_counts_the_cases_and_those_accepted(opvet):
    result = opvet.check("aten::conv2d.default", "--select", "composite/item", "--cases", 20, command="fuzz")
    stats = result.operators["aten::conv2d"]["fuzz"]
    assert stats["cases"] == 20
    assert stats["accepted_share"] == stats["accepted"] / 20 >= 0.9
    assert stats["cases_per_second"] > 0


def test_a_time_limit_ends_the_search(opvet):
    result = fuzz(opvet, "example::doubled_fixed", "--select", "composite", "--time", 0.2, "--cases", 10**9)
    assert 0 < result.operators["example::doubled_fixed"]["fuzz"]["cases"] < 10**9


def test_an_unreadable_corpus_is_an_input_error(opvet):
    (opvet.folder / "example.doubled.jsonl").write_text("\n{nonsense\n")
    result = fuzz(opvet, "example::doubled", "--corpus", ".")
    assert result.status == 2
    assert "example.doubled.jsonl:2: " in result.err
