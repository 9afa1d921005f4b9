#!/usr/bin/env bash
# Checks the example library and PyTorch's core operators. Both have faults, so exit status 1 is a run that worked.
set -euo pipefail
build=$1
report=$build/demo.html
mapfile -t core <"$(dirname "$0")/../gate/core-operators.txt"
opvet check --load "$build/lib/libexample_ops.so" 'example::*' "${core[@]}" --html "$report" || [[ $? == 1 ]]
echo "The report is in $report"
