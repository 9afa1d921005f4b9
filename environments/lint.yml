channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-format=22.1.0
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - ruff=0.16
  - shellcheck
  - actionlint=1.7
