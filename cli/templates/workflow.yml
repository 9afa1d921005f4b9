# Set the repository variable OPVET_REPOSITORY to the owner/name of your copy of opvet, and fit the build step
# to your project. What is checked is in opvet.toml.
name: opvet

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - name: Ask where opvet is
        if: vars.OPVET_REPOSITORY == ''
        run: echo '::error::Set the repository variable OPVET_REPOSITORY' && exit 1

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.OPVET_REPOSITORY }}
          path: .opvet/tool

      - uses: mamba-org/setup-micromamba@v2

      - uses: actions/cache@v4
        with:
          path: ~/.cache/opvet
          key: opvet-${{ hashFiles('.opvet/tool/**') }}
          restore-keys: opvet-

      - name: Build opvet, and the operators against the same libtorch
        run: .opvet/tool/dev run BUILD_COMMAND

      - name: Check the operators
        run: .opvet/tool/dev run OPVET_COMMAND check --html opvet.html --sarif opvet.sarif

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && hashFiles('opvet.html') != '' }}
        with:
          name: opvet-report
          path: opvet.html

      - name: Show the findings in code scanning, where it is enabled
        uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('opvet.sarif') != '' }}
        continue-on-error: true
        with:
          sarif_file: opvet.sarif
