"""Fixtures that run the real program."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPVET_BUILD", ROOT / "build" / "torch-2.14"))
OPVET = BUILD / "bin" / "opvet"
EXAMPLES = BUILD / "lib" / "libexample_ops.so"


def library(name):
    """The library built from tests/libraries/<name>.cpp."""
    return BUILD / "lib" / f"libtest_{name}.so"


def tensor(data, dtype="float32", shape=None, **fields):
    shape = [len(data)] if shape is None else shape
    return {"tensor": {"dtype": dtype, "shape": shape, "data": data, **fields}}


def call(op, *args, **kwargs):
    return {"op": op, "args": list(args), "kwargs": kwargs}


@dataclass
class Result:
    status: int
    out: str
    err: str
    report: dict | None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def operators(self):
        return {entry["op"]: entry for entry in self.report["operators"]}

    def rules(self, op=None, severity=None):
        return {
            finding["rule"]
            for finding in self.findings
            if op in (None, finding["op"]) and severity in (None, finding["severity"])
        }


class Program:
    """Runs opvet in a folder of its own."""

    def __init__(self, folder, command=(OPVET,)):
        self.folder = folder
        self.command = command

    def __call__(self, *args, **options):
        done = subprocess.run(
            [*self.command, *map(str, args)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            check=False,
            **options,
        )
        return Result(done.returncode, done.stdout, done.stderr, None)

    def calls_file(self, calls, name="calls.jsonl"):
        path = self.folder / name
        path.write_text("".join(json.dumps(entry) + "\n" for entry in calls))
        return path

    def check(self, *args, calls=None, command="check", **options):
        """Also reads the JSON report, if one was written."""
        path = self.folder / "report.json"
        path.unlink(missing_ok=True)
        given = [] if calls is None else ["--calls", self.calls_file(calls)]
        result = self(command, *args, *given, "--json", path, **options)
        if path.exists():
            result.report = json.loads(path.read_text())
        return result


@pytest.fixture
def opvet(tmp_path):
    return Program(tmp_path)
