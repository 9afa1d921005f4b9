"""Exceptions in Python operators: which are faults, which are refusals, and which leave a check open."""

import math

import pytest
from conftest import ROOT, Program, call, tensor
from python_door import COMMAND

IMPORT = ["--import", ROOT / "tests" / "libraries" / "slips.py"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("run"), COMMAND).check(
        *IMPORT, "--select", "schema,runtime,autograd"
    )


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("returns_its_input", {"schema/alias"}),
        ("returns_a_copy", set()),
        ("misspells_a_method", {"runtime/rejects"}),
        ("uses_an_absent_bias", {"runtime/rejects"}),
        ("refuses_an_absent_bias", set()),
        ("one_step", set()),
        ("lacks_a_parameter", {"runtime/rejects"}),
        ("lacks_a_result", {"runtime/rejects"}),
        ("fits_its_schema", set()),
        ("masked_root", {"autograd/wrong"}),
        ("soft_cap", set()),
        ("fails_on_one_row", {"autograd/raises"}),
        ("fails_on_no_rows", set()),
    ],
)
def test_a_slip_on_some_guesses_is_an_error_although_others_pass(result, name, errors):
    assert result.rules(f"slips::{name}", "error") == errors


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("backward_gives_up", "unchecked", "the bookkeeping went wrong"),
        ("backward_left_out", "not-applicable", "for inference"),
        ("checkpointed", "unchecked", "cannot run under torch.autograd.grad"),
    ],
)
def test_a_backward_that_raises_on_purpose_is_open_unless_it_says_that_it_is_left_out(
    result, name, status, words
):
    outcome = result.operators[f"slips::{name}"]["checks"]["autograd"]
    assert (outcome["status"], result.rules(f"slips::{name}", "error")) == (status, set())
    assert words in outcome["reason"]


def test_a_backward_that_gives_up_on_some_calls_is_noted(tmp_path):
    names = ["slips::gives_up_on_a_dtype", "slips::gives_up_on_a_rank"]
    result = Program(tmp_path, COMMAND).check(*IMPORT, *names, "slips::backward_left_out")
    noted = [finding for finding in result.findings if finding["rule"] == "autograd/raises"]
    assert [(finding["op"], finding["severity"]) for finding in noted] == [(name, "note") for name in names]
    assert all("the bookkeeping went wrong" in finding["message"] for finding in noted)
    assert "the bookkeeping went wrong" in result.operators[names[1]]["checks"]["autograd"]["reason"]


def test_what_batch_norm_does_in_half_precision_is_no_error_of_its_caller(tmp_path):
    def batch_norm(dtype, shape, statistics):
        values = [math.sin(i + 1) for i in range(math.prod(shape))]
        x = {"tensor": {"dtype": dtype, "shape": shape, "data": values}}
        return call("slips::batch_norm", x, *[tensor([1.5] * shape[1], statistics)] * 2)

    calls = [batch_norm("bfloat16", [2, 1], "float32"), batch_norm("float16", [5, 9], "float16")]
    result = Program(tmp_path, COMMAND).check(*IMPORT, "--select", "composite/result,layout", calls=calls)
    assert result.rules(severity="error") == set()
    assert [f["cause"] for f in result.findings if f["rule"] == "composite/result"] == ["aten::batch_norm"]
    assert "grad of output 0" not in {finding["concerns"] for finding in result.findings}


@pytest.mark.parametrize(
    ("name", "arguments", "errors"),
    [
        ("unit_clamp", {"x": "float32[1].values(1.0 | 0.0)"}, set()),
        ("unit_clamp", {"x": "float32[3].between(0.5, 2.0)"}, {"autograd/wrong"}),
        ("product", {"x": "floating[N]", "w": "like(x)"}, set()),
        ("product", {"x": "floating[N]", "w": "x.dtype[N].ordinary()"}, set()),
        ("product", {"x": "floating[N]", "w": "floating[N]"}, {"dtype/meta"}),
        ("product", {"x": "T[N]", "w": "T[N]"}, {"dtype/meta"}),
        ("product", {"x": "T[N]", "w": "like(x)"}, set()),
    ],
)
def test_a_fault_outside_the_range_or_the_tied_dtypes_of_a_spec_is_no_error(
    tmp_path, name, arguments, errors
):
    lines = [f'args.{argument} = "{expression}"' for argument, expression in arguments.items()]
    (tmp_path / "spec.toml").write_text(
        "\n".join(["[[operator]]", f'name = "slips::{name}"', 'let.T = "floating"', *lines])
    )
    options = ["--spec", "spec.toml", "--select", "autograd/wrong,dtype/meta", f"slips::{name}"]
    assert Program(tmp_path, COMMAND).check(*IMPORT, *options).rules(severity="error") == errors


def test_a_pass_on_nothing_but_0_dim_guesses_is_remarked_on(result):
    remarks = [note.split()[0] for note in result.report["notes"] if "all 0-dim" in note]
    assert remarks == ["slips::takes_only_scalars"]


def test_a_misspelt_keyword_is_a_note_until_somebody_vouches_for_the_call(result, tmp_path):
    name = "slips::misspells_a_keyword"
    assert "runtime/rejects" in result.rules(name, "note")
    given = Program(tmp_path, COMMAND).check(*IMPORT, calls=[call(name, tensor([1.0]), True)])
    assert given.rules(name, "error") == {"runtime/rejects"}


def test_writing_the_values_that_were_there_is_no_wrong_gradient(tmp_path):
    calls = [call("slips::store", tensor([1.5]), tensor([1.5], requires_grad=True))]
    result = Program(tmp_path, COMMAND).check(*IMPORT, "--select", "autograd", calls=calls)
    assert "autograd/wrong" not in result.rules()
    assert result.operators["slips::store"]["calls"] == 1


def test_a_fault_counts_fully_only_if_it_stays_once_guessed_lengths_fit(tmp_path):
    opvet = Program(tmp_path, COMMAND)
    names = ["slips::trusts_its_lengths", "slips::fails_on_any_lengths"]
    arguments = [tensor([1.0, 2.0, 3.0, 4.0]), tensor([1, 2], "int64")]
    calls = [{**call(name, *arguments), "origin": "guessed"} for name in names]
    options = [*IMPORT, "--select", "autograd/raises", "--baseline", "baseline.jsonl"]
    result = opvet.check(*options, "--update-baseline", calls=calls)
    grades = [(finding["op"], finding["severity"]) for finding in result.findings]
    assert grades == [(names[1], "error"), (names[0], "note")], result.out
    assert result.findings[0]["call"]["args"][1]["tensor"]["data"] == [2, 2]
    assert opvet.check(*options, calls=calls).status == 0
