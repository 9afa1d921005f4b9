// What the reference checks ask of a trial besides running it.
#pragma once

#include <string>
#include <vector>

#include "checker/core/trial.h"

namespace opvet {

using Indices = std::vector<std::size_t>;

/// Whether to try every way of running this call. A call that someone wrote down, a reproducer included, gets
/// them all; of those that opvet invents, only the first few of an operator do.
bool deserves_all_variants(const Trial& trial);

/// The argument that holds the slot. Findings concern this, so that a list's elements make one finding.
const std::string& argument_name(const Trial& trial, std::size_t slot);

/// The values, with exactly these slots requiring grad.
std::vector<Value> requiring_grad(const Trial& trial, std::vector<Value> values, const Indices& slots);

/// A finding whose call says which slots to differentiate, so that it also reproduces without variants.
Finding derivative_finding(const Trial& trial, const Indices& slots, Rule rule, std::string concerns,
                           std::string_view text);

/// Its results change with the seed, whatever its tags say. The trial must be accepted.
bool depends_on_seed(const Trial& trial);

/// The same seed gives the same results. The trial must be accepted.
bool is_repeatable(const Trial& trial);

}  // namespace opvet
