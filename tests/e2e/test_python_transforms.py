"""Symbolic sizes, AOTAutograd and decompositions, through the command line and `opvet.check`."""

import os

import pytest
from conftest import ROOT, Program, call, tensor
from python_door import COMMAND as PYTHON

# isort: split
import opvet as api
import torch

OPS = ROOT / "tests/libraries/transform_ops.py"
X = tensor([0.5, -1.25, 2, -0.75, 1.5, 0.25, 1, -2, 0.75, -0.5, 1.25, -1.5], shape=[4, 3])
FAULTS = {
    "pinned": ("error", "transform/symbolic", "pins x.size(0) to 4 when it is traced"),
    "counted": ("error", "transform/symbolic", "pins x.size(0)*x.size(1) to 12"),
    "hashed": ("error", "transform/symbolic", "raises with symbolic sizes: TypeError"),
    "halved": ("error", "transform/symbolic", "returns shape [3,3] as output 0 for x[5,3], but its trace"),
    "averaged": ("error", "transform/symbolic", "when backward is traced"),
    "spread": ("warning", "transform/symbolic", "by passing it as a plain number"),
    "reads_in_backward": ("error", "transform/compile", "raises in backward under AOTAutograd"),
    "trusts_ints": ("error", "transform/compile", "the gradient of x differs"),
    "fake_is_input": ("error", "transform/compile", "returns output 0 in the memory of x"),
    "wrong_count": ("error", "transform/compile", "it returns 0, not 2"),
    "decomposed": ("error", "transform/decomposition", "gives another result through its decomposition"),
    "decomposed_in_place": ("error", "transform/decomposition", "but its decomposition writes it"),
}
SOUND = [f"{name}_ok" for name in (*FAULTS, "insists", "branches", "chooses", "writes", "passes_on")]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("transforms"), PYTHON)
    calls = [call(f"traced::{name}", X) for name in (*FAULTS, *SOUND)]
    rules = "transform/symbolic,transform/compile,transform/decomposition,transform/functionalize"
    # Where this is set, AOTAutograd raises on `passes_on_ok`. A verdict must not depend on it.
    return program.check("--import", OPS, "--select", rules, calls=calls, env={**os.environ, "CI": "true"})


def findings_of(result, name):
    return [finding for finding in result.findings if finding["op"] == f"traced::{name}"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_finding(result, name):
    (finding,) = findings_of(result, name)
    severity, rule, words = FAULTS[name]
    assert (finding["severity"], finding["rule"]) == (severity, rule)
    assert words in finding["message"]


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_look_alike_is_traced_and_passes(result, name):
    checks = result.operators[f"traced::{name}"]["checks"]
    assert findings_of(result, name) == []
    assert (checks["symbolic"]["status"], checks["compile"]["status"]) == ("pass", "pass")


def test_a_pin_names_its_line(result):
    (finding,) = findings_of(result, "pinned")
    assert "The pinning line" in OPS.read_text().splitlines()[finding["location"]["line"] - 1]


def test_a_kernels_write_is_functionalized_in_python(result):
    assert result.operators["traced::writes_ok"]["checks"]["functionalize"]["status"] == "pass"


def test_a_decomposition_may_decline():
    op = torch.library.custom_op("declining::neg", torch.neg, mutates_args=(), schema="(Tensor x) -> Tensor")
    torch._decomp.register_decomposition(op._opoverload)(lambda x: NotImplemented)
    report = api.check(op, (torch.randn(3),), select="transform/decomposition", raise_exception=False)
    assert (report.findings, report.checks["decomposition"].status) == ((), "not-applicable")


def test_a_decomposition_gets_its_own_defaults_as_from_the_dispatcher():
    schema = "(Tensor x, *, float? gain=None) -> Tensor"
    op = torch.library.custom_op(
        "defaults::scale", lambda x, gain=None: x * 2, mutates_args=(), schema=schema
    )
    torch._decomp.register_decomposition(op._opoverload)(lambda x, gain=2: x * gain)
    assert api.check(op, (torch.randn(3),), select="transform/decomposition").passed


def test_tracers_never_see_an_out_form_of_aten():
    report = api.check(
        torch.ops.aten.argmax.out, (torch.randn(3),), {"out": torch.tensor(0)}, select="transform"
    )
    assert (report.findings, report.checks["symbolic"].status) == ((), "not-applicable")


@pytest.mark.parametrize("module", [torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(3)], ids=["reads", "writes"])
def test_a_callable_may_capture_tensors(module):
    assert api.check(module, (torch.randn(4, 3),), select="transform,state").findings == ()


def test_a_callable_with_a_size_that_depends_on_values_compiles():
    report = api.check(lambda x: x[x > 0] * 2, (torch.tensor([1.0, -2.0, 3.0]),), select="transform/compile")
    assert (report.findings, report.checks["compile"].status) == ((), "pass")


def test_a_vmap_rule_must_take_a_batch_that_is_contiguous_in_any_dimension():
    def softmax_with(name, flatten):
        op = torch.library.custom_op(
            name, lambda x: x.softmax(-1), mutates_args=(), schema="(Tensor x) -> Tensor"
        )

        def rule(info, dims, x):
            x = x.movedim(dims[0], 0)
            return op(flatten(x, (-1, x.shape[-1]))).reshape(x.shape), 0

        op.register_vmap(rule)
        return api.check(op, (torch.randn(3, 4),), select="transform/vmap", raise_exception=False)

    assert [f.rule for f in softmax_with("batches::viewed", torch.Tensor.view).findings] == ["transform/vmap"]
    assert softmax_with("batches::reshaped", torch.reshape).passed


def test_a_second_derivative_that_raises_by_accident_is_an_error():
    def exp_with(scale):
        class Exp(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x.exp()

            @staticmethod
            def backward(ctx, grad):
                return grad * scale(ctx.saved_tensors[0].exp(), 1)

        return api.check(Exp.apply, (torch.randn(3),), select="autograd/second", raise_exception=False)

    (finding,) = exp_with(torch.Tensor.mul_).findings
    assert (finding.severity, "second derivative that raises" in finding.message) == ("error", True)
    assert exp_with(torch.mul).passed


def test_the_tracers_add_no_operator_to_a_run(tmp_path):
    listed = Program(tmp_path, PYTHON)("list", "prims::*").out
    assert ("prims::cat" in listed, "prims::inductor" in listed) == (True, False)
