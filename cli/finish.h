#pragma once

#include "cli/options.h"
#include "model/run.h"

namespace opvet {

/// Reads the baseline. Throws InputError.
Gate read_gate(const Options& options);

/// Throws InputError if an output could not be written, before any work is done.
void try_outputs(const Options& options);

/// Updates the baseline if asked to, applies the gate, prints the run, writes the outputs and returns the
/// exit status.
int finish(const Options& options, Run run);

}  // namespace opvet
