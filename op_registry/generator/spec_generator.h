// Calls made from a spec's description of an operator's arguments.
#pragma once

#include <cstdint>
#include <memory>

#include "op_registry/generator/generator.h"
#include "op_registry/spec/spec_set.h"

namespace opvet {

/// Whether a spec describes the operator's arguments. One that only makes claims does not. Runs no operator.
bool generates_calls(const SpecSet& specs, const OperatorInfo& info);

/// Null if no spec describes the operator's arguments. It keeps `info` and `executor`.
std::unique_ptr<Generator> make_spec_generator(const OperatorInfo& info, const SpecSet& specs,
                                               Executor& executor, std::uint64_t seed);

}  // namespace opvet
