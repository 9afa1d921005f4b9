# Commit opvet's wheel in .github/opvet or change OPVET_WHEELS below, and fit the build step to your project. What is
# checked is in opvet.toml.
name: opvet

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  actions: read
  contents: read
  security-events: write

env:
  # Where opvet's wheel is: a folder of this repository, the URL of a page that links to it, or its own URL.
  OPVET_WHEELS: .github/opvet
  OPVET_VERSION: "@OPVET_VERSION@"
  TORCH_VERSION: "@TORCH_VERSION@"

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "@PYTHON_VERSION@"

      - name: Install opvet and PyTorch
        run: |
          if ! python -m pip install --no-index --no-deps --find-links "$OPVET_WHEELS" "opvet==$OPVET_VERSION"; then
            echo "::error::OPVET_WHEELS in this workflow leads to no wheel of opvet $OPVET_VERSION for this Python"
            exit 1
          fi
          python -m pip install "torch==$TORCH_VERSION" numpy

      - name: Build the operators against that PyTorch
        if: hashFiles('pyproject.toml', 'setup.py') != ''
        run: |
          set -o pipefail
          python -m pip install build wheel
          python -c 'import build; print(*build.ProjectBuilder(".").build_system_requires, sep="\n")' |
            python -m pip install --requirement /dev/stdin "torch==$TORCH_VERSION"
          python -m pip install --no-build-isolation . "torch==$TORCH_VERSION"

      # This command keeps the source folder from hiding the installed package.
      - name: Check the operators
        run: |
          @OPVET_COMMAND@ check --html opvet.html --sarif opvet.sarif

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && hashFiles('opvet.html') != '' }}
        with:
          name: opvet-report
          path: opvet.html

      # In a private repository, switch code scanning on or remove this step.
      - name: Show the findings in code scanning
        uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('opvet.sarif') != '' }}
        with:
          sarif_file: opvet.sarif
