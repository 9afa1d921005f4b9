#pragma once

#include "checker/compare/agree.h"
#include "checker/judge/findings.h"

namespace opvet {

/// One way to execute a call.
struct Execution {
  const Trial& trial;
  Observer observe;
};

/// Whether all give the same. They differ only in what `memory` holds, on which nothing may depend.
bool compare_with_other_memory(const Execution& one, const std::vector<Execution>& others, Rule rule,
                               std::string_view memory, Findings& findings);

}  // namespace opvet
