"""A project around tests/libraries/story.cpp, for the tests of the gate and the reports."""

import json
import os

from conftest import call, library, tensor

BASELINE = "baseline.jsonl"
RARE_CALL = call("story::rare", tensor([1.0, 2.0]), "once in a blue moon")


def configure(folder):
    libraries = json.dumps([str(library("story"))])
    (folder / "opvet.toml").write_text(
        f'libraries = {libraries}\nselect = ["composite"]\nbaseline = "{BASELINE}"\n'
    )


def after(events):
    """The environment in which the library has been through these events."""
    return {**os.environ, "STORY": events}


def adopt(opvet):
    configure(opvet.folder)
    result = opvet("check", "--update-baseline")
    assert result.status == 0, result.out + result.err
    return opvet.folder / BASELINE
