# Set OPVET_REPOSITORY below, and fit the build step to your project. What is checked is in opvet.toml.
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
  # The owner/name of a copy of opvet.
  OPVET_REPOSITORY: ""
  OPVET_VERSION: "@OPVET_VERSION@"

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Ask where opvet is
        if: env.OPVET_REPOSITORY == ''
        run: echo '::error::Set OPVET_REPOSITORY in this workflow' && exit 1

      - uses: actions/checkout@v4
        with:
          repository: ${{ env.OPVET_REPOSITORY }}
          ref: v${{ env.OPVET_VERSION }}
          path: .opvet/tool

      - uses: mamba-org/setup-micromamba@v2

      - uses: actions/cache@v4
        with:
          path: ~/.cache/opvet
          key: opvet-${{ env.OPVET_VERSION }}

      - name: Build opvet, and the operators against the same libtorch
        run: .opvet/tool/dev run sh -c 'cmake -S . -B build && cmake --build build'

      - name: Check the operators
        run: .opvet/tool/dev run opvet check --html opvet.html --sarif opvet.sarif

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
