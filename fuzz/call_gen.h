#pragma once

#include <rapidcheck/Gen.h>

#include <memory>

#include "op_registry/generator/generator.h"

namespace opvet {

/// The generator's calls, for rapidcheck. Each shrinks to simpler calls that the generator could have drawn
/// too. If there is no call to draw, asking for the value throws rc::GenerationFailure with the reason.
rc::Gen<Call> call_gen(std::shared_ptr<Generator> generator, Reach reach = Reach::Wide);

}  // namespace opvet
