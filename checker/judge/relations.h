// What one finding, or one call, says about an operator's other findings.
#pragma once

#include <string_view>

#include "model/run.h"
#include "op_registry/claims.h"

namespace opvet {

/// What a finding concerns if the results differ only with several threads. The other checks run on one.
constexpr std::string_view kConcernsThreads = "threads";

/// Null if none covers it.
const Waiver* waiver_of(const Claims& claims, const Finding& finding);

/// Drops the check's findings that concern a part which some call decided.
void drop_refuted(std::string_view check, OperatorResult& result);

/// An operator whose results are unsteady differs from anything, so that one finding stands for the
/// comparisons that it spoils. And a composite finding that breaks a transform says how.
void relate_findings(OperatorResult& result);

}  // namespace opvet
