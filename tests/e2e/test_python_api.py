"""`opvet.check`, `opvet.composite_compliance` and `opvet.record`, in this process."""

import inspect
import json
import subprocess
import sys
import threading

import pytest
import python_door  # noqa: F401

# isort: split
import opvet
import torch
from opvet import composite_compliance as compliance
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
close = torch.testing.assert_close


@torch.library.custom_op("api::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x + x


double.register_fake(torch.empty_like)
double.register_autograd(lambda ctx, grad: grad + grad)


def normalize(x):
    return x / x.abs().max().item()


def backward_by(formula):
    class Identity(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = jvp = staticmethod(lambda ctx, grad: formula(grad))

    return Identity.apply


class Log(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.seen.append(op)
        return op(*args, **(kwargs or {}))


def rules(*args, **options):
    report = opvet.check(*args, raise_exception=False, **options)
    return [finding.rule for finding in report.findings if finding.severity == "error"]


@pytest.fixture
def x():
    return torch.tensor([1.0, -2.0, 3.0], requires_grad=True)


@pytest.mark.parametrize(
    "op", [double, torch.ops.api.double, torch.ops.api.double.default, "api::double", torch.sin]
)
def test_every_spelling_of_a_sound_operator_passes(op, x):
    assert opvet.check(op, (x,)).checks["backward"].status == "pass"


def test_a_module_is_not_blamed_for_what_it_inherits_from_pytorch():
    x = torch.linspace(-1, 2, 12).square().reshape(3, 4).requires_grad_()
    assert opvet.check(torch.nn.LayerNorm(4), (x,)).passed


def test_a_packet_resolves_as_a_call_would(x):
    assert opvet.check(aten.sum, (x, [0]), {"dtype": torch.float64}, select="composite").passed


def test_a_fault_raises_an_assertion_that_names_its_line(x):
    with pytest.raises(AssertionError, match=r"error\[composite/item\]: normalize reads") as raised:
        opvet.check(normalize, (x,))
    assert "aten::max -> aten::item" in str(raised.value)
    finding = raised.value.report.findings[0]
    assert (finding.file, finding.line) == (__file__, normalize.__code__.co_firstlineno + 1)


def test_a_callable_takes_and_returns_nested_values(x):
    def mix(parts, *, how):
        return {"sum": parts[0] + parts[1]["y"], "how": how, "shape": parts[0].shape}

    assert opvet.check(mix, ([x, {"y": x + 1}],), {"how": "plain"}).checks["forward"].runs == 4


def test_a_callable_may_write_what_it_declares():
    def accumulate(total, x):
        total.add_(x)

    args = (torch.zeros(2), torch.ones(2))
    assert rules(accumulate, args, select="composite") == ["composite/write"]
    assert rules(accumulate, args, mutates_args="total") == []


def test_a_rejected_call_does_not_pass(x):
    with pytest.raises(opvet.CheckFailed, match="ZeroDivisionError: division by zero"):
        opvet.check(lambda x: 1 / 0, (x,))


def test_an_exception_in_backward_keeps_its_text_and_spoils_nothing(x):
    report = opvet.check(backward_by(lambda grad: {}["absent"]), (x,), select="composite")
    assert "KeyError: 'absent'" in report.checks["backward"].reason
    assert report.checks["forward"].status == "pass"


@pytest.mark.parametrize(
    ("op", "args", "options", "message"),
    [
        ("aten::sine", (), {}, "did you mean"),
        (aten.sin.default, (), {}, "needs the argument 'self'"),
        (aten.sin.default, ("text",), {}, "has type Tensor"),
        (aten.sin.default, (object(),), {}, "cannot describe a value of type object"),
        (torch.sin, torch.ones(2), {}, "args must be a tuple"),
        (torch.sin, (torch.ones(2),), {"select": "compsite"}, "did you mean 'composite'"),
        (torch.sin, (torch.ones(2),), {"device": "nowhere"}, "nowhere"),
        (torch.sin, (TwoTensor(torch.ones(2), torch.ones(2)),), {}, "TwoTensor, a tensor subclass"),
    ],
)
def test_bad_input_is_refused_with_its_cause(op, args, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        opvet.check(op, args, **options)


def test_the_callers_tensors_and_state_are_left_alone():
    target, state = torch.zeros(3), torch.get_rng_state()
    with torch.no_grad():
        opvet.check(aten.uniform_.default, (target,))
        assert not torch.is_grad_enabled()
    assert target.equal(torch.zeros(3))
    assert torch.get_rng_state().equal(state)


def test_modes_and_subclasses_work_after_a_check(x):
    opvet.check(double, (x,))
    with FakeTensorMode():
        assert isinstance(double(torch.ones(2)), FakeTensor)
    assert (TwoTensor(torch.ones(1), torch.zeros(1)) + 1).b.item() == 1


def test_a_mode_inside_a_callable_sees_every_execution(x):
    logs = []

    def logged(x):
        with Log() as log:
            result = x.sin()
        logs.append(log.seen)
        return result

    opvet.check(logged, (x.detach(),), select="composite", variants=False)
    assert len(logs) > 2
    assert all(aten.sin.default in seen for seen in logs)


def test_a_mode_around_a_check_is_reported_and_kept(x):
    with Log() as log:
        with pytest.warns(UserWarning, match="outside Log"):
            opvet.check(torch.sin, (x,), select="composite")
        x.cos()
    assert log.seen == [aten.cos.default]


def test_an_operator_may_be_defined_anew_with_another_schema(x):
    with torch.library._scoped_library("again", "DEF") as library:
        library.define("f(Tensor a, Tensor b, Tensor c) -> Tensor")
        library.impl("f", lambda a, b, c: a + b + c, "CompositeExplicitAutograd")
        assert rules("again::f", (x.detach(),) * 3, select="composite", variants=False) == []
    with torch.library._scoped_library("again", "DEF") as library:
        library.define("f(Tensor a) -> Tensor")
        library.impl("f", torch.neg, "CompositeExplicitAutograd")
        assert torch.ops.again.f(TwoTensor(torch.ones(1), torch.ones(1))).a.item() == -1
        assert opvet.check("again::f", (x.detach(),), select="composite", variants=False).passed


def test_checks_may_start_from_several_threads(x):
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(rules(normalize, (x,), select="composite")))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [["composite/item"]] * 3


def test_fake_tensors_work_after_the_thread_of_the_first_check_has_ended():
    script = """
import concurrent.futures, opvet, torch
op = torch.library.custom_op("late::copy", torch.clone, mutates_args=(), schema="(Tensor input) -> Tensor")
op.register_fake(lambda x: x.new_empty(torch.library.get_ctx().new_dynamic_size()))
for _ in range(2):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(lambda: opvet.check(op, (torch.ones(2),), select="meta")).result()
with torch._subclasses.FakeTensorMode():
    print(torch.ones(3).numel())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"


@pytest.mark.parametrize("name", compliance.__all__)
def test_each_compliance_entry_point_has_pytorchs_signature_and_verdicts(name, x):
    from torch.testing._internal import composite_compliance as pytorchs

    ours, theirs = getattr(compliance, name), getattr(pytorchs, name)
    assert [(p.name, p.default) for p in inspect.signature(ours).parameters.values()] == [
        (p.name, p.default) for p in inspect.signature(theirs).parameters.values()
    ]
    faulty = backward_by(normalize) if "formula" in name else normalize
    for check in (ours, theirs):
        check(torch.mul, (x, x.detach()), {}, assert_equal_fn=close)
        with pytest.raises(RuntimeError):
            check(faulty, (x,), {}, assert_equal_fn=close)


def test_the_compliance_hooks_are_used(x):
    def refuse(actual, expected, **_):
        raise AssertionError("never equal")

    def first(results):
        return results[0]

    def pair(x):
        return x.sin(), backward_by(normalize)(x)

    compliance.check_backward_formula(pair, (x,), {}, output_process_fn_grad=first)
    compliance.check_backward_formula(pair, (x,), {}, gradcheck_wrapper=lambda op, x: first(op(x)))
    with pytest.raises(AssertionError, match="never equal"):
        compliance.check_all_permutations(torch.sin, (x,), {}, refuse)
    with pytest.raises(NotImplementedError):
        compliance.check_forward_ad_formula(torch.cdist, (x[None], x[None]), {})


def recorded(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_recording_keeps_one_call_of_each_form_and_changes_no_result(tmp_path, x):
    with opvet.record(tmp_path / "calls.jsonl") as recording:
        double(x).sum().backward()
        double(x * 5)
        with torch.no_grad():
            double(x[:2])
        opvet.check(double, (torch.ones(7),))
    tensors = [call["args"][0]["tensor"] for call in recorded(recording.path)]
    assert [(t["data"], t.get("requires_grad", False)) for t in tensors] == [
        ([1, -2, 3], True),
        ([1, -2], False),
    ]
    assert (recording.calls, x.grad.tolist()) == (2, [2, 2, 2])


def test_recording_sees_an_operator_that_is_defined_meanwhile(tmp_path, x):
    with opvet.record(tmp_path / "calls.jsonl") as recording:
        torch.library.custom_op("api::late", lambda x: x + 1, mutates_args=(), schema="(Tensor x) -> Tensor")(
            x
        )
    assert [call["op"] for call in recorded(recording.path)] == ["api::late"]


def test_a_recording_of_nothing_leaves_an_existing_file_alone(tmp_path):
    path = tmp_path / "calls.jsonl"
    path.write_text("the calls of an earlier run\n")
    with pytest.warns(UserWarning, match="recorded 0 calls"), opvet.record(path, "api::*") as recording:
        torch.ones(2).sin()
    assert (recording.calls, path.read_text()) == (0, "the calls of an earlier run\n")


def test_recording_says_what_its_limits_left_out(tmp_path):
    with opvet.record(tmp_path / "calls.jsonl", "aten::sin", max_calls=2, max_elements=8) as recording:
        for size in (9, 1, 2, 3):
            torch.ones(size).sin()
        torch.ones(1, device="meta").sin()
    assert [call["args"][0]["tensor"]["shape"] for call in recorded(recording.path)] == [[1], [2]]
    assert sorted(recording.skipped.values()) == [1, 1, 1]


def test_pytest_records_a_suites_calls(tmp_path):
    (tmp_path / "test_it.py").write_text("import torch\ndef test_it(): torch.ones(2).add(1, alpha=3)\n")
    command = [sys.executable, "-m", "pytest", "--opvet-record=calls.jsonl", "--opvet-ops=aten::add"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "opvet recorded 1 call" in done.stdout
    assert [(call["op"], call["kwargs"]) for call in recorded(tmp_path / "calls.jsonl")] == [
        ("aten::add.Tensor", {"alpha": 3})
    ]
