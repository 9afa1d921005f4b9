#pragma once

#include <fmt/format.h>

#include "model/finding.h"
#include "op_registry/binding.h"

namespace opvet {

/// A finding that `call` reproduces under any run's seed. `text` continues the operator's name.
inline Finding make_finding(const OperatorInfo& info, Call call, std::uint64_t seed, Rule rule,
                            std::string concerns, std::string_view text) {
  Finding finding{info.name, rule, std::move(concerns), info_of(rule).severity};
  finding.message = fmt::format("{} {}", info.name, text);
  finding.cause = info.name;
  finding.call_text = describe_call(info, call);
  finding.call = std::move(call);
  finding.call.context.seed = finding.call.context.seed.value_or(seed);
  return finding;
}

}  // namespace opvet
