#!/usr/bin/env bash
# Builds the libFuzzer target with the clang in $1, and runs it on each reader for $2 seconds. The corpus, and any
# input that fails, stay in build/parsers.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$here/../../build/parsers
gcc=$(dirname "$("$CXX" -print-libgcc-file-name)")
cmake -S "$here" -B "$build" -G Ninja -DCMAKE_CXX_COMPILER="$1/bin/clang++" -DCMAKE_LINKER_TYPE=MOLD \
  -DCMAKE_CXX_FLAGS="--no-default-config --gcc-install-dir=$gcc --sysroot=$("$CXX" -print-sysroot)" >&2
ninja -C "$build" -j "$(nproc)" >&2
for parser in calls baseline report config spec expression; do
  mkdir -p "$build/corpus/$parser"
  cp "$here/seeds/$parser".* "$build/corpus/$parser"
  OPVET_PARSER=$parser "$build/fuzz_parsers" -max_total_time="$2" -max_len=2048 -timeout=20 -verbosity=0 \
    -print_final_stats=1 -print_funcs=0 -artifact_prefix="$build/$parser-" "$build/corpus/$parser"
done
