#pragma once

#include <cstdint>
#include <memory>

#include "op_registry/generator/derivation.h"
#include "op_registry/generator/generator.h"

namespace opvet {

/// Turns the calls of `base` into calls of `info`, and guesses if none of those is accepted. It keeps the
/// references.
std::unique_ptr<Generator> make_derived_generator(const OperatorInfo& info, Derivation derivation,
                                                  std::unique_ptr<Generator> base, Executor& executor,
                                                  std::uint64_t seed, bool brief);

}  // namespace opvet
