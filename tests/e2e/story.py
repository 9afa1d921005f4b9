"""A project around tests/libraries/story.cpp, for the tests of the gate and the reports."""

import json
import os

from conftest import call, library, tensor

BASELINE = "baseline.jsonl"
RARE_CALL = call("story::rare", tensor([1.0, 2.0]), "once in a blue moon")
CARELESS_CALL = call("story::twice", tensor([1.0, 2.0]))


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


def as_of_the_first_release(baseline):
    """Rewrites the baseline without the keys that later releases added."""
    later = ("revision", "loaded", "accepted", "kept")
    lines = [json.loads(line) for line in baseline.read_text().splitlines()]
    lines = [{key: value for key, value in line.items() if key not in later} for line in lines]
    baseline.write_text("".join(json.dumps(line) + "\n" for line in lines))
