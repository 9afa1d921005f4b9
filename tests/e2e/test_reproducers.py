import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, OPVET, ROOT, Program, call, library, tensor
from story import after

PICKY_CALL = call(
    "story::picky",
    tensor([1, 2, 3, 4], shape=[2, 2], strides=[1, 3], offset=1, requires_grad=True),
    [tensor([[1, 2]], "complex64", conj=True), tensor([2**53 + 1] * 2, "int64", strides=[0])],
    [None, tensor([True], "bool", shape=[])],
    [2, -1],
    "inf",
    "'; $(exit) \"\\\n\x1b</script> é",
    dtype={"dtype": "float64"},
)
AUTOCAST_CALL = {
    **call("story::scale", tensor([1.5])),
    "context": {"autocast": "bfloat16", "default_dtype": "float64"},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder, and each operator's reproducers as the HTML report offers them."""
    opvet = Program(tmp_path_factory.mktemp("reproducers"))
    name = "it's a $library é.so"
    shutil.copy(library("story"), opvet.folder / name)
    arguments = ["--load", name, "--select", "composite/item", "--html", "report.html"]
    assert opvet.check(*arguments, calls=[PICKY_CALL, AUTOCAST_CALL], env=after("picky")).status == 1
    page = (opvet.folder / "report.html").read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])
    return opvet.folder, {
        finding["op"]: {
            form: "".join(data["snippets"][i] + "\n" for i in lines)
            for form, lines in finding["reproducers"].items()
        }
        for finding in data["findings"]
    }


def run(folder, command, events="picky"):
    environment = {**after(events), "PATH": f"{OPVET.parent}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def expect_failure_until_fixed(folder, op, command):
    status, output = run(folder, command)
    assert status == 1, output
    assert f"error[composite/item]: {op} reads" in output
    if op == "story::scale":
        status, output = run(folder, command, "picky fixed")
        assert status == 0, output


@pytest.mark.parametrize("op", ["story::picky", "story::scale"])
def test_the_command_gives_the_finding_again(project, op):
    folder, reproducers = project
    expect_failure_until_fixed(folder, op, ["sh", "-c", reproducers[op]["Command"]])


@pytest.mark.parametrize("op", ["story::picky", "story::scale"])
def test_the_python_reproducer_gives_the_finding_again(project, op):
    if not list(BUILD.glob("python/opvet/_engines/*/_opvet*")):
        pytest.skip("this build has no Python package")
    folder, reproducers = project
    (folder / "reproduce.py").write_text(reproducers[op]["pytest"])
    expect_failure_until_fixed(folder, op, [sys.executable, "reproduce.py"])


def test_the_cpp_reproducers_give_the_findings_again(project):
    folder, reproducers = project
    (folder / "reproduce.cpp").write_text("".join(forms["GoogleTest"] for forms in reproducers.values()))
    prefix = Path(os.environ["CONDA_PREFIX"])
    includes = [f"-I{path}" for path in (prefix / "include", ROOT / "assertions/include")]
    folders = [
        flag
        for path in (BUILD / "lib", prefix / "lib")
        for flag in (f"-L{path}", f"-Wl,-rpath,{path},-rpath-link,{path}")
    ]
    libraries = [
        "-lopvet",
        "-ltorch_cpu",
        "-lc10",
        "-lgtest_main",
        "-lgtest",
        "-ldl",
        "-Wl,--allow-shlib-undefined",
    ]
    status, output = run(
        folder,
        [
            os.environ["CXX"],
            "-std=c++20",
            "reproduce.cpp",
            "-o",
            "reproduce",
            *includes,
            *folders,
            *libraries,
        ],
    )
    assert status == 0, output
    for op in ("story::picky", "story::scale"):
        expect_failure_until_fixed(folder, op, ["./reproduce", f"--gtest_filter=*{op.split(':')[-1]}*"])
