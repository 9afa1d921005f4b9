"""Operators are checked with no calls given."""

from conftest import library


def test_strict_operators_are_guessed_whether_or_not_their_arguments_have_names(opvet):
    result = opvet.check("--load", library("strict"), "--select", "composite")
    assert len(result.operators) == 26
    assert [name for name, entry in result.operators.items() if entry["calls"] < 3] == []
    floating = [entry for name, entry in result.operators.items() if "image" not in name]
    assert {entry["checks"]["backward"]["status"] for entry in floating} == {"pass"}
    assert result.status == 0


def test_faults_that_need_a_particular_call_are_found(opvet):
    result = opvet.check(
        "aten::narrow.Tensor", "aten::pad_sequence", "aten::cross_entropy_loss", "--select", "composite"
    )
    assert "composite/item" in result.rules("aten::narrow.Tensor")
    assert "composite/write" in result.rules("aten::pad_sequence")
    assert "composite/write" in result.rules("aten::cross_entropy_loss")


def test_an_operator_without_calls_says_why(opvet):
    result = opvet.check(
        "aten::from_file.out", "aten::_copy_from.out", "aten::sin.default", "--select", "composite"
    )
    assert "files" in result.operators["aten::from_file.out"]["reason"]
    assert "aten::_copy_from has no kernel" in result.operators["aten::_copy_from.out"]["reason"]
    assert result.operators["aten::_copy_from.out"]["status"] == "unchecked"


def test_the_sweep_does_not_blame_an_operator_for_its_contract_or_for_the_comparison(opvet):
    operators = [
        "aten::set_.source_Tensor_storage_offset",
        "aten::_sparse_csr_tensor_unsafe",
        "aten::mkldnn_linear",
    ]
    result = opvet.check(*operators, "--select", "composite")
    assert all(result.operators[name]["calls"] > 0 for name in operators)
    assert result.rules(severity="error") == set()
