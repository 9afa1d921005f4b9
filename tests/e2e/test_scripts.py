"""`--reproducers`: each script fails on its operator, and passes on the sound twin."""

import subprocess
import sys

import pytest
from conftest import EXAMPLES, ROOT, Program, call, library, tensor
from python_door import COMMAND

LIBRARIES = ROOT / "tests" / "libraries"


def confirm(opvet, *options):
    command = [sys.executable, ROOT / "tools" / "confirm.py", "report.json", "scripts", "--sample", "999"]
    done = subprocess.run(
        [*command, "--require", "1", *options], cwd=opvet.folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_scripts_of_the_example_library(opvet):
    result = opvet.check("--load", EXAMPLES, "--reproducers", "scripts")
    wanted = {f"{one['id']}.py" for one in result.findings if one["severity"] != "note"}
    assert {path.name for path in (opvet.folder / "scripts").iterdir()} == wanted
    confirm(opvet, "--twin", "_fixed")


def test_the_scripts_of_python_operators_under_transforms(tmp_path):
    opvet = Program(tmp_path, COMMAND)
    opvet.check(
        "--import",
        LIBRARIES / "transform_ops.py",
        "--select",
        "transform",
        "--ignore",
        "runtime",
        "--reproducers",
        "scripts",
    )
    confirm(opvet, "--twin", "_ok")


def test_the_script_of_a_module_takes_its_parameters_for_arguments(tmp_path):
    opvet = Program(tmp_path, COMMAND)
    options = [
        "--import",
        LIBRARIES / "placed_ops.py",
        "--select",
        "autograd/wrong",
        "--reproducers",
        "scripts",
    ]
    (finding,) = opvet.check(*options, calls=[call("placed_ops:gate", tensor([1.0, 2.0]))]).findings
    assert finding["concerns"] == "self.weight"
    confirm(opvet, "--twin", "_ok")


def test_a_script_runs_alone_and_prints_the_control(opvet):
    calls = [call("example::cube", tensor([1.0, 2.0], requires_grad=True))]
    (finding,) = opvet.check("--load", EXAMPLES, "--select", "autograd/wrong", calls=calls).findings
    assert opvet("report", "report.json", "--reproducers", "new/folder").status == 1
    script = opvet.folder / "new" / "folder" / f"{finding['id']}.py"
    done = subprocess.run([sys.executable, "-I", script], capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "finite differences" in done.stdout


@pytest.mark.parametrize("name", ["from", "a'b\n"])
def test_a_name_in_a_report_stays_text(opvet, name):
    opvet.check(
        "--load", library("story"), "--select", "composite/item", calls=[call("story::scale", tensor([1.0]))]
    )
    report = opvet.folder / "report.json"
    report.write_text(report.read_text().replace("story::scale", "story::" + name.replace("\n", "\\n")))
    opvet("report", report, "--reproducers", "scripts")
    (script,) = (opvet.folder / "scripts").iterdir()
    compile(script.read_text(), script, "exec")
    assert "getattr(torch.ops.story, " in script.read_text()


def test_a_folder_that_cannot_be_made_is_refused_before_the_run(opvet):
    (opvet.folder / "taken").write_text("mine")
    result = opvet("check", "aten::neg", "--reproducers", "taken")
    assert (result.status, result.out) == (2, "")
    assert "cannot write to the folder taken" in result.err


def test_the_script_of_a_backward_that_needs_an_even_offset(tmp_path):
    (tmp_path / "pairs.py").write_text(
        "import torch\n"
        "class Pairs(torch.autograd.Function):\n"
        "    forward = staticmethod(lambda ctx, x: x.clone())\n"
        "    @staticmethod\n"
        "    def backward(ctx, grad):\n"
        "        return torch.view_as_real(torch.view_as_complex(grad.contiguous()))\n"
    )
    opvet = Program(tmp_path, COMMAND)
    calls = [call("pairs:Pairs", tensor([1.0, 2.0, 3.0, 4.0], shape=[2, 2]))]
    result = opvet.check(
        "--import", "pairs.py", "--checks", "layout", "--reproducers", "scripts", calls=calls
    )
    assert "at an offset" in result.findings[0]["message"]
    confirm(opvet)
