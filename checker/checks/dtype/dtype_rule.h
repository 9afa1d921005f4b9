// Applying a dtype rule to a combination, and finding the rule that fits what was observed.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "checker/variants/combination.h"
#include "op_registry/claims.h"

namespace opvet {

/// The dtype that the rule gives. Nothing if its arguments are absent or PyTorch has no promotion for them.
std::optional<Dtype> apply_rule(const DtypeRule& rule, const OperatorInfo& info,
                                const Combination& combination);

/// `same as self`, `promoted over self and other, integers to float`, `always bool`.
std::string describe(const DtypeRule& rule);

struct SeenResult {
  Combination combination;
  Dtype result = Dtype::Float32;
};

/// The simplest rule that gives every observed result.
std::optional<DtypeRule> fitting_rule(const OperatorInfo& info, std::span<const SeenResult> observations);

/// Whether one of PyTorch's kinds of elementwise promotion gives every observed result.
bool fits_a_promotion_kind(const OperatorInfo& info, std::span<const SeenResult> observations);

}  // namespace opvet
