#pragma once

#include <memory>

#include "op_registry/generator/generator.h"

namespace opvet {

/// The generator for an operator that nothing is known about. It keeps the references, and probes when it is
/// first used.
std::unique_ptr<Generator> make_guesser(const OperatorInfo& info, Executor& executor, bool brief = false);

}  // namespace opvet
