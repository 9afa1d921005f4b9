// Other calls that the operator is likely to accept, made from one that it did.
#pragma once

#include "checker/variants/vary.h"

namespace opvet {

/// Whether each tensor is dense and has its memory to itself, one address for each element.
bool has_separate_tensors(const Trial& trial);

/// The values with other numbers in these slots: floats nearby, and indices or bounded floats in another
/// order. Offsets and lengths stay.
std::vector<Value> with_other_numbers(const Trial& trial, const Indices& slots);

/// The sizes that `grown` can change: each distinct one from 2 on. There are none if the call has offsets or
/// lengths.
Shape growable_sizes(const Trial& trial);

/// The call with contiguous tensors, in which each dimension of size `from` has size `to` and repeats its
/// values.
Variant grown(const Trial& trial, std::int64_t from, std::int64_t to);

Indices all_slots(const Trial& trial);

}  // namespace opvet
