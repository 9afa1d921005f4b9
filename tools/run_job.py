"""Runs the shell steps of a GitHub workflow's one job in the working folder, as for a fork's pull request.

Such a run gets no variables or secrets, so a step must not hold an expression. Steps that use an action are
left out, and the others run whatever their conditions.
"""

import os
import subprocess
import sys
from pathlib import Path

import yaml  # type: ignore[import-untyped]


def main() -> int:
    workflow = yaml.safe_load(Path(sys.argv[1]).read_text())
    (job,) = workflow["jobs"].values()
    for step in job["steps"]:
        if "run" not in step:
            continue
        print(f"== {step['name']}", flush=True)
        command = ["bash", "-e", "-c", step["run"]]
        if status := subprocess.run(command, env=os.environ | workflow["env"], check=False).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
