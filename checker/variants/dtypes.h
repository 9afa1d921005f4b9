// The variants that the dtype checks derive from a call.
#pragma once

#include <functional>
#include <vector>

#include "checker/variants/vary.h"

namespace opvet {

/// How a variant differs from its call.
enum class Change : std::uint8_t { None, Uniform, Mixed, ZeroDim, Number, DtypeArgument, DefaultDtype };

/// Runs a variant and says whether the operator accepted it.
using TryVariant = std::function<bool(Change, std::vector<Value>, const Context&)>;

/// Offers the variants, simplest first. Rarer dtypes are offered only where commoner ones were accepted.
void derive_variants(const Trial& trial, const TryVariant& attempt);

/// Which of a call's tensors an even change of dtype reaches.
enum class Reaching : std::uint8_t {
  Data,     ///< If some tensors are floating or complex, the others are taken for indices and stay.
  Integers  ///< Only those named or declared as indices or masks stay.
};

/// The call's values with `dtype` on all arguments.
std::vector<Value> with_uniform_dtype(const Trial& trial, Dtype dtype, Reaching reaching = Reaching::Data);

/// The same, with no other floating dtype left anywhere and no bool or complex number.
std::vector<Value> without_mix(const Trial& trial, Dtype dtype, Reaching reaching);

/// The first floating input, which is where an earlier operator's result usually goes.
const Slot* first_floating_input(const Trial& trial);

}  // namespace opvet
