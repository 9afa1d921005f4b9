import shutil

import tomllib
from conftest import Program, call, library, tensor

FILES = ["opvet.toml", "opvet-spec.toml", "opvet-baseline.jsonl", ".github/workflows/opvet.yml"]


def test_init_drafts_a_project_in_which_a_bare_check_works(opvet):
    copy = shutil.copy(library("story"), opvet.folder / 'my "é".so')
    assert opvet("init", "--load", copy).status == 0
    assert tomllib.loads((opvet.folder / FILES[0]).read_text())["libraries"] == ['my "é".so']
    workflow = (opvet.folder / FILES[3]).read_text()
    assert "dev run opvet check" in workflow
    assert f'OPVET_VERSION: "{opvet("--version").out.split()[1]}"' in workflow
    result = opvet.check()
    assert result.status == 1
    assert "composite/item" in result.rules("story::scale")
    assert {entry["source"] for entry in result.operators.values()} == {"guessed"}
    assert opvet("check", "--update-baseline").status == 0
    assert opvet("check").status == 0


def test_only_what_is_drafted_from_given_calls_is_live(opvet):
    calls = opvet.calls_file([call("story::scale", tensor([1.0, 2.0]))])
    assert opvet("init", "--load", library("story"), "--calls", calls, "story::*").status == 0
    entries = tomllib.loads((opvet.folder / FILES[1]).read_text())["operator"]
    assert [entry["name"] for entry in entries if "args" in entry] == ["story::scale.default"]


def test_init_overwrites_nothing(opvet):
    (opvet.folder / FILES[3]).parent.mkdir(parents=True)
    for name in FILES:
        (opvet.folder / name).write_text("mine")
    result = opvet("init", "--load", library("story"))
    assert (result.status, result.out.count("kept")) == (0, len(FILES))
    assert {(opvet.folder / name).read_text() for name in FILES} == {"mine"}


def test_init_below_the_root_of_a_repository_says_where_the_workflow_belongs(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "package").mkdir()
    assert f"only the workflows in {tmp_path}/.github/workflows" in Program(tmp_path / "package")("init").out
    assert "only the workflows" not in Program(tmp_path)("init").out
