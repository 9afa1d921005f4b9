#pragma once

#include "op_registry/spec/spec_file.h"

namespace opvet {

/// Holds the file against the registered operators: its patterns, argument names, outputs and names, and the
/// types of a few calls drawn from it. Runs no operator. Throws InputError as `file:line: cause`.
void check_spec(const SpecFile& file);

/// The files of specs/aten, as they were built into the program.
std::vector<SpecFile> built_in_specs();

}  // namespace opvet
