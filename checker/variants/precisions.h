// One call in the precisions that people run.
#pragma once

#include "checker/variants/vary.h"

namespace opvet {

/// The call itself and, if variants are on, in each floating dtype, with its first input alone in bfloat16,
/// and under autocast. All are accepted, and have zeros in new memory.
std::vector<Variant> in_each_precision(const Trial& trial);

/// The very numbers that the call's tensors hold, in a higher precision and without autocast. Float8 stays.
/// Null if that would part tensors of which one is written from the memory that they share.
Variant widened(const Trial& trial, Dtype precision);

}  // namespace opvet
