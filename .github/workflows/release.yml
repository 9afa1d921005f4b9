# A tag `v<version>` builds a wheel for each Python, tests it on the releases of PyTorch that it has an engine for, and
# drafts a GitHub release with the wheels.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      - uses: mamba-org/setup-micromamba@v2

      - name: Build the wheel and test it
        run: .ci/extended wheel

      - name: Hold the tag to the version
        if: github.ref_type == 'tag'
        run: ls dist/opvet-"${GITHUB_REF_NAME#v}"-*.whl

      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.python }}
          path: dist/*.whl
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.whl --draft --verify-tag --repo "$GITHUB_REPOSITORY"
