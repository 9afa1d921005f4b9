// The one way to derive a call from another, and the one policy on how many to derive.
#pragma once

#include <memory>
#include <vector>

#include "checker/run/trial.h"

namespace opvet {

/// Null if libtorch cannot build it, or if it is known to kill the process.
using Variant = std::unique_ptr<const Trial>;

/// The same subject with other bound values. The variant's call keeps its origin, and records what changed.
Variant vary(const Trial& trial, std::vector<Value> values);
Variant vary(const Trial& trial, std::vector<Value> values, const Context& context);

/// As `vary`, for a change that does not show in the values alone.
Variant vary(const Trial& trial, std::vector<Value> values, Invented change);

/// The same call under the seed with this number, which differs from its own.
Variant with_other_seed(const Trial& trial, std::vector<Value> values, std::uint64_t number);

/// As `vary`, with zeros in new memory, for a check that must not see what uninitialised memory holds.
/// Variants of the result have zeros too.
Variant vary_zeroed(const Trial& trial, std::vector<Value> values);

/// The values, with exactly these slots requiring grad.
std::vector<Value> requiring_grad(const Trial& trial, std::vector<Value> values, const Indices& slots);

/// Whether the slot may be laid out in other ways: the operator's tags and its spec do not forbid it.
bool takes_any_layout(const Trial& trial, std::size_t slot);

/// The values with every such input that can be channels-last or transposed made so.
std::vector<Value> with_permuted_strides(const Trial& trial);

/// Given calls and an operator's first few get every variant; under a `brief` spec, only the first two do. A
/// far call never does, nor one that is spared.
bool is_thorough(const Trial& trial);

/// Whether the call gets the checks that take many milliseconds: each given call does, and a few of the
/// others.
bool gets_costly_checks(const Trial& trial);

/// Whether the variant with this number is due. Calls that aren't thorough take turns: each gets one variant
/// in `period`, and the next call the next one.
bool is_due(const Trial& trial, std::int64_t variant, std::int64_t period);

}  // namespace opvet
