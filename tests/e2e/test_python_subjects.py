"""Functions, plain functions and Modules, by `module:name` and through `opvet.check`."""

import copy
import json
import subprocess
import sys

import pytest
from conftest import ROOT, Program, call, tensor
from python_door import COMMAND as PYTHON

# isort: split
import opvet as api
import torch
from torch import nn

LIBRARIES = ROOT / "tests/libraries"
FILE = LIBRARIES / "python_subjects.py"
sys.path.insert(0, str(LIBRARIES))
import python_subjects as subjects  # noqa: E402

X = tensor([0.5, -1.25, 2, -0.75, 1.5, 0.25], shape=[3, 2])
SPEC = """
[[operator]]
name = "python_subjects:centered"
args.x = "float32[3, 4]"
reference = "python_subjects:centered_on_the_first"

[[operator]]
name = "python_subjects:gain_ok"
reference = "python_subjects:gain_reference"

[[operator]]
name = "python_subjects:accumulate"
args = { total = "float32[N]", step = "float32[N]" }
mutates_args = "total"
"""


@pytest.fixture
def python(tmp_path):
    return Program(tmp_path, PYTHON)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("subjects"), PYTHON)
    (program.folder / "spec.toml").write_text(SPEC)
    named = [
        f"python_subjects:{name}" for name in ("centered", "accumulate", "gain_ok", "gain_flipped", "norm_ok")
    ]
    return program.check(
        "--import",
        FILE,
        "--spec",
        "spec.toml",
        "python_subjects:[A-Z]*",
        *named,
        "--ignore",
        "transform/compile,transform/symbolic",
    )


def errors_of(result, name):
    found = [one for one in result.findings if one["op"] == f"python_subjects:{name}"]
    return {(one["rule"], one["concerns"]) for one in found if one["severity"] == "error"}


@pytest.mark.parametrize(
    "name", ["ScaledOk", "ShiftedOk", "DoubledInPlaceOk", "accumulate", "gain_ok", "norm_ok"]
)
def test_a_sound_subject_passes_with_its_gradient_compared(result, name):
    assert errors_of(result, name) == set()
    subject = result.operators[f"python_subjects:{name}"]
    assert (subject["status"], subject["checks"]["gradient"]["status"]) == ("pass", "pass")


@pytest.mark.parametrize(
    ("name", "rule", "concerns"),
    [
        ("ScaledByDefault", "autograd/wrong", "x"),
        ("DoubledUnmarked", "schema/mutation", "x"),
        ("SpoilsWhenRecorded", "schema/mutation", "x"),
        ("Crashes", "runtime/crash", ""),
        ("centered", "values/reference", "output 0"),
        ("gain_flipped", "autograd/wrong", "self.weight"),
    ],
)
def test_a_fault_is_found_under_its_real_names(result, name, rule, concerns):
    assert (rule, concerns) in errors_of(result, name)


def test_a_wildcard_matches_functions_alone(result):
    assert "python_subjects:Gain" not in result.operators


def test_the_schema_comes_from_annotations_defaults_and_names(result):
    schemas = {
        name.partition(":")[2]: entry["schema"].partition("(")[2] for name, entry in result.operators.items()
    }
    assert schemas["ShiftedOk"] == "Tensor x, float eps, int dim)"
    assert schemas["DoubledInPlaceOk"] == "Tensor! x)"
    assert schemas["centered"].startswith("Tensor x, int[] dims=[-1], *, bool halve=")


def test_a_modules_reference_gets_the_same_parameters(result):
    assert result.operators["python_subjects:gain_ok"]["checks"]["reference"]["status"] == "pass"


def test_functions_are_the_default_only_where_there_is_no_operator(python):
    assert "python_subjects:ScaledOk(" in python("list", "--import", FILE).out
    both = ["--import", FILE, "--import", LIBRARIES / "values_ops.py"]
    result = python.check(*both, "--select", "schema/mutation", "--no-variants")
    assert not any(name.startswith("python_subjects") for name in result.operators)
    assert "a pattern such as 'python_subjects:*' would also check 8 autograd.Functions" in result.out


def test_init_includes_functions_and_the_baseline_gates_them(python):
    source = (
        "import torch\nclass F(torch.autograd.Function):\n    forward = staticmethod(lambda ctx, x: x * 2)\n"
    )
    source += "    backward = staticmethod(lambda ctx, grad: grad * {})\n"
    source += (
        "torch.library.custom_op('mine::f', torch.sin, mutates_args=(), schema='(Tensor x) -> Tensor')\n"
    )
    (python.folder / "mine.py").write_text(source.format(2))
    python("init", "--import", "mine")
    assert 'name = "mine:F"' in (python.folder / "opvet-spec.toml").read_text()
    rules = ["--select", "autograd/wrong,schema/mutation"]
    assert python.check(*rules, "--update-baseline").operators.keys() == {"mine:F", "mine::f"}
    assert python.check(*rules, "--import", "mine").status == 0
    (python.folder / "mine.py").write_text(source.format(3.5))
    assert python.check(*rules).status == 1


def test_a_pattern_reaches_submodules_and_names_those_that_do_not_import(python):
    package = python.folder / "pack"
    package.mkdir()
    (package / "__init__.py").write_text("")
    (package / "__main__.py").write_text("open('ran', 'w')")
    (package / "broken.py").write_text("import nothing_of_this_name")
    (package / "ops.py").write_text(FILE.read_text())
    result = python.check("--import", "pack", "pack.*:ScaledOk", "--select", "autograd/wrong")
    assert result.operators.keys() == {"pack.ops:ScaledOk"}
    assert "pack.broken was left out" in result.out
    assert not (python.folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("os:getcwd", "os is not among what --import named"),
        ("python_subjects:Function", "it is defined in torch.autograd.function"),
        ("python_subjects:Gain", "make an instance"),
        ("python_subjects:ctypes", "it is a module"),
        ("python_subjects:nothing", "has no function nothing"),
    ],
)
def test_a_calls_file_reaches_only_subjects_of_the_imports(python, name, words):
    result = python.check("--import", FILE, calls=[call(name)])
    assert result.status == 2
    assert words in result.err


def test_the_native_program_says_that_it_needs_python(opvet):
    assert "python -m opvet" in opvet("check", "mylib:Norm").err


def test_a_fuzzed_fault_is_shrunk_and_kept(python):
    result = python.check(
        "--import",
        FILE,
        "python_subjects:ScaledByDefault",
        "--select",
        "autograd/wrong",
        "--cases",
        30,
        command="fuzz",
    )
    assert result.rules(severity="error") == {"autograd/wrong"}
    assert (python.folder / ".opvet/corpus/python_subjects-ScaledByDefault.jsonl").exists()


def test_recorded_calls_can_be_checked(python):
    path = python.folder / "recorded.jsonl"
    names = ["python_subjects:Scaled*", "python_subjects:centered", "python_subjects:gain_ok"]
    x = torch.randn(3, 2, requires_grad=True)
    with api.record(path, *names) as recording:
        subjects.scaled(x, 0.5)
        subjects.centered(x, halve=True)
        subjects.gain_ok(x)
        subjects.centered(x, (0,), halve=object)  # No call can hold that.
    assert (recording.calls, sum(recording.skipped.values())) == (3, 1)
    first = json.loads(path.read_text().splitlines()[0])
    assert (first["op"], first["args"][1], first["args"][0]["tensor"]["requires_grad"]) == (
        "python_subjects:ScaledOk",
        0.5,
        True,
    )
    assert "forward" not in vars(subjects.ScaledOk)
    result = python.check("--import", FILE, "--calls", path, "--select", "autograd/wrong")
    assert [entry["status"] for entry in result.operators.values()] == ["pass"] * 3


@pytest.mark.parametrize(
    "subject", [subjects.ScaledByDefault, subjects.ScaledByDefault.apply, "python_subjects:ScaledByDefault"]
)
def test_a_check_takes_a_functions_class_its_apply_or_its_name(subject):
    report = api.check(subject, (torch.randn(3), 0.5), select="autograd/wrong", raise_exception=False)
    (finding,) = report.findings
    assert finding.message.startswith("python_subjects:ScaledByDefault ")
    assert " x" in finding.message


def test_a_spec_can_name_a_plain_function_in_a_check(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    arguments = (torch.randn(3), torch.randn(3))
    assert not api.check(subjects.accumulate, arguments, select="schema", raise_exception=False)
    api.check(subjects.accumulate, arguments, select="schema", specs=tmp_path / "spec.toml")


def test_a_check_finds_a_wrong_gradient_of_a_parameter():
    api.check(subjects.gain_ok, (torch.randn(3, 2),), reference=subjects.gain_reference)
    with pytest.raises(api.CheckFailed, match=r"self\.weight"):
        api.check(subjects.gain_flipped, (torch.randn(3, 2),))


LAYERS = {
    "Linear": (lambda: nn.Linear(4, 3), (2, 4)),
    "Conv2d": (lambda: nn.Conv2d(2, 3, 2), (2, 2, 3, 3)),
    "BatchNorm2d": (lambda: nn.BatchNorm2d(2), (3, 2, 2, 2)),
    "BatchNorm1d in eval": (lambda: nn.BatchNorm1d(2).eval(), (3, 2)),
    "InstanceNorm1d": (lambda: nn.InstanceNorm1d(2, affine=True, track_running_stats=True), (3, 2, 4)),
    "LayerNorm": (lambda: nn.LayerNorm(4), (2, 4)),
    "GroupNorm": (lambda: nn.GroupNorm(2, 4), (2, 4, 3)),
    "PReLU": (nn.PReLU, (2, 4)),
    "ReLU in place": (lambda: nn.ReLU(inplace=True), (2, 4)),
    "Dropout": (nn.Dropout, (4, 4)),
    "spectral_norm": (lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(3, 2)), (2, 3)),
    "GRU": (lambda: nn.GRU(2, 2), (2, 1, 2)),
    "Sequential": (lambda: nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3), nn.GELU()), (5, 4)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_stock_layer_passes_and_is_left_as_it_was(name):
    make, shape = LAYERS[name]
    torch.manual_seed(0)
    layer = make()
    before = copy.deepcopy(layer.state_dict())
    api.check(layer, (torch.randn(shape),))
    torch.testing.assert_close(layer.state_dict(), before, rtol=0, atol=0)
    assert all(parameter.grad is None for parameter in layer.parameters())


def test_tensors_that_checked_code_keeps_stay_usable_or_raise():
    script = """
import opvet, torch
kept = []
def keeps(x):
    kept.append(x * 2)
    return x + 1
opvet.check(keeps, (torch.ones(3),), select="composite,meta,transform", variants=False, raise_exception=False)
usable = 0
for tensor in kept:
    for use in (repr, lambda t: t.tolist(), lambda t: t.numpy(), lambda t: t.untyped_storage().tolist()):
        try:
            use(tensor)
        except Exception:
            pass
    if tensor.is_cpu and not torch._C._functorch.is_batchedtensor(tensor):
        usable += repr(tensor) == "tensor([2., 2., 2.])"
print(usable)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 4
