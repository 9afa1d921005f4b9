import pytest
from conftest import EXAMPLES, call, library

SPEC = """
[[operator]]
name = "example::block_sum"  # é
args.x = "floating[16 * size(1) + 1]"
"""


def check(opvet, text, *args, encoding="utf-8"):
    (opvet.folder / "my spec.toml").write_bytes(text.encode(encoding))
    return opvet.check("--load", EXAMPLES, "--spec", "my spec.toml", "--select", "composite", *args)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_spec_leads_check_to_the_calls_that_it_describes(opvet, encoding, newline):
    result = check(opvet, SPEC.replace("\n", newline), "example::block_sum", encoding=encoding)
    assert result.rules() == {"composite/item"}
    assert result.findings[0]["call"]["origin"] == "spec"


def test_a_waiver_sets_a_finding_aside_with_its_reason(opvet):
    waiver = '[[waiver]]\nname = "example::block_*"\nrules = "composite/item"\nreason = "eager only"\n'
    result = check(opvet, SPEC + waiver, "example::block_sum")
    assert (result.status, result.findings) == (0, [])
    assert result.operators["example::block_sum"]["waived"][0]["reason"] == "eager only"


def test_a_mistake_in_a_spec_names_its_line(opvet):
    result = check(opvet, SPEC.replace("floating", "flaoting"))
    assert result.status == 2
    assert "my spec.toml:4: unknown name 'flaoting'; did you mean 'floating'?" in result.err


def test_a_fault_that_shows_only_on_a_0_dim_variant_outside_the_spec_is_no_error(opvet):
    def severities(shape):
        spec = opvet.folder / "spec.toml"
        spec.write_text(f'[[operator]]\nname = "verdicts::row_sums"\nargs.x = "floating[{shape}]"\n')
        result = opvet.check(
            "--load", library("verdicts"), "--spec", spec, "verdicts::row_sums", "--select", "meta"
        )
        assert result.operators["verdicts::row_sums"]["checks"]["meta"]["runs"] > 0
        return {finding["severity"] for finding in result.findings}

    assert severities("*shape(1, 3)") <= {"note"}
    assert severities("*shape(0, 3)") == {"error"}


def test_built_in_specs_feed_backward_operators_from_forward_ones(opvet):
    ops = [
        "aten::max_pool2d_with_indices_backward.default",
        "aten::linalg_lu_solve.default",
        "aten::gru_cell",
    ]
    result = opvet.check(*ops, "--select", "composite/resize")
    assert len(result.operators) == len(ops)
    for entry in result.operators.values():
        assert (entry["source"], entry.get("rejected", 0)) == ("spec", 0)
        assert entry["calls"] >= 2


def test_an_output_that_is_defined_up_to_sign_may_come_in_float8(opvet):
    empty = {"tensor": {"dtype": "float32", "shape": [0, 0], "data": [], "requires_grad": True}}
    result = opvet.check("--select", "dtype/grad", calls=[call("aten::linalg_eigh", empty, "U")])
    operator = result.operators["aten::linalg_eigh"]
    assert operator["checks"]["grad-dtype"]["status"] == "inconclusive"
    assert any("float8" in row["inputs"][0] and row["forward"] for row in operator["dtypes"]["rows"])
