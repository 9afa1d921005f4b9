// The table of checks. Adding one means a source file, a test file and a row in checks.cpp.
#pragma once

#include <span>
#include <string_view>

#include "model/run.h"
#include "model/settings.h"
#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

class Trial;

struct Check {
  std::string_view name;
  RuleSet rules;  ///< It runs if any of these is selected.

  /// Checks one call. It adds its findings to `result` with `add_finding`, and may add to `result.dtypes`.
  /// The caller names the check in them, drops the unselected and the waived, and turns the outcome into
  /// Fail if an error remains. So return Pass whenever something was compared.
  Outcome (*run)(const Trial& trial, OperatorResult& result) = nullptr;

  /// It also wants the calls that the operator rejects.
  bool takes_rejected = false;

  /// Optional: whether it has a job under these settings at all.
  bool (*enabled)(const Settings& settings) = nullptr;

  /// Optional: draws conclusions once all the operator's calls are in. It must not run an operator.
  void (*conclude)(const OperatorInfo& info, const Claims& claims, OperatorResult& result) = nullptr;
};

std::span<const Check> all_checks();

/// The checks that these settings call for.
std::vector<const Check*> selected_checks(const Settings& settings);

}  // namespace opvet
