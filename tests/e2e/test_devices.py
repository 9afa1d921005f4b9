"""Checking on a device whose memory the host cannot read, and whose faults are late and sticky."""

import pytest
from conftest import Program, call, library, tensor

SEALED = ["--load", library("sealed_backend"), "--device", "sealed"]
X = tensor([0.5, -1.25, 2, -0.75, 1.5, 0.25], shape=[2, 3])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    # With one worker, each operator after `breaks` depends on its being replaced.
    return Program(tmp_path_factory.mktemp("devices")).check(*SEALED, "sealed::*", "-j", 1)


def errors_of(result, name):
    return result.rules(f"sealed::{name}", "error")


@pytest.mark.parametrize("name", ["alone_ok", "thrice_ok", "both_ok"])
def test_a_sound_operator_passes_forward_and_backward(result, name):
    assert errors_of(result, name) == set()
    checks = result.operators[f"sealed::{name}"]["checks"]
    for check in (
        "forward",
        "backward",
        "gradient",
        "layout",
        "schema",
        "meta",
        "backward-writes",
        "precision",
    ):
        assert checks[check]["status"] == "pass", check


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("wrong_slope", "autograd/wrong"),
        ("ignores_strides", "layout/strided"),
        ("gradient_strides", "layout/strided"),
        ("spoils_argument", "schema/mutation"),
        ("spoils_gradient", "autograd/mutation"),
        ("differs", "backend/result"),
        ("breaks_in_backward", "runtime/crash"),
    ],
)
def test_a_fault_of_the_devices_kernel_is_found(result, name, rule):
    assert rule in errors_of(result, name)


def test_gradients_are_compared_with_cpus(result):
    found = [
        one
        for one in result.findings
        if (one["op"], one["rule"]) == ("sealed::slope_differs", "backend/result")
    ]
    assert [one["concerns"] for one in found] == ["gradient of x"]
    assert result.operators["sealed::both_ok"]["checks"]["backend"]["status"] == "pass"


def test_what_needs_the_hosts_memory_is_a_gap(result):
    alone = result.operators["sealed::alone_ok"]
    assert {"uninitialized", "bounds", "leak"} <= set(alone["gaps"])
    assert "cannot be filled" in alone["checks"]["uninitialized"]["reason"]
    assert result.operators["sealed::both_ok"]["checks"]["uninitialized"]["status"] == "pass"


def test_a_late_fault_is_a_crash_and_blinds_no_other_operator(opvet):
    calls = [call("sealed::breaks", X), call("sealed::wrong_slope", X)]
    result = opvet.check(*SEALED, "-j", 1, calls=calls)
    assert result.rules("sealed::breaks", "error") == {"runtime/crash"}
    assert "an illegal memory access" in result.out
    assert "autograd/wrong" in result.rules("sealed::wrong_slope", "error")


def test_without_the_device_only_the_meta_kernel_runs(opvet):
    result = opvet.check("--load", library("sealed_backend"), calls=[call("sealed::alone_ok", X)])
    alone = result.operators["sealed::alone_ok"]
    assert (alone["status"], alone["checks"]["meta"]["status"], result.findings) == ("unchecked", "pass", [])
    assert alone["reason"].startswith("not executed: it has no CPU kernel")


def test_a_function_is_checked_there_and_must_make_its_tensors_there(tmp_path):
    door = pytest.importorskip("python_door")
    (tmp_path / "mine.py").write_text(
        "import torch\n"
        "def shifted_ok(x):\n    return x * x + x.detach().clone().fill_(1)\n"
        "def shifted(x):\n    return x * x + torch.ones(x.shape)\n"
    )
    calls = [call("mine:shifted_ok", X), call("mine:shifted", X)]
    calls.append(call("mine:shifted_ok", tensor([1, 2], requires_grad=True)))
    result = Program(tmp_path, door.COMMAND).check(*SEALED, "--import", "mine", calls=calls)
    assert result.operators["mine:shifted_ok"]["status"] == "pass"
    assert "uninitialized" in result.operators["mine:shifted_ok"]["gaps"]
    assert result.rules("mine:shifted", "error") == {"backend/result"}
