import runpy
from pathlib import Path

import pytest
from conftest import ROOT

upward_includes = runpy.run_path(ROOT / "tools/layers.py")["upward_includes"]


@pytest.mark.parametrize(
    ("file", "header", "messages"),
    [
        ("runner/torch/a.cpp", "runner/job.h", []),
        ("checker/dtype/a.cpp", "checker/core/trial.h", []),
        ("tests/model/a.cpp", "cli/main.h", []),
        ("model/a.h", "reports/gate.h", ["model/a.h:2: model/ must not include reports/"]),
        ("cli/a.cpp", "assertions/in_process.h", ["cli/a.cpp:2: cli/ must not include assertions/"]),
    ],
)
def test_only_an_include_that_points_up_or_sideways_is_reported(file, header, messages):
    assert list(upward_includes(Path(file), f'#include <map>\n#include "{header}"\n')) == messages
