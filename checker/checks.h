// The table of checks. Adding one means a source file, a test file and a row in checks.cpp.
#pragma once

#include <span>
#include <string_view>

#include "model/run.h"
#include "model/settings.h"
#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

class Findings;
class Trial;

struct Check {
  std::string_view name;
  RuleSet rules;  ///< It runs if any of these is selected.

  /// Observes one call.
  void (*run)(const Trial& trial, Findings& findings) = nullptr;

  /// It also wants the calls that the operator rejects.
  bool takes_rejected = false;

  /// Optional: whether it has a job under these settings at all.
  bool (*enabled)(const Settings& settings) = nullptr;

  /// Optional: sums up the dtype table once all the operator's calls are in.
  void (*sum_up)(const OperatorInfo& info, const Claims& claims, DtypeTable& table) = nullptr;
  /// It is the first to run a kind of derivative, so a crash within it is that derivative's.
  bool starts_derivative = false;
  /// It takes few executions, so it also gets the far calls.
  bool is_cheap = false;
  /// What it finds may depend on the sizes, and it holds few copies of the call. So it runs on a large call
  /// itself, and not only on a reduced one.
  bool takes_large = false;
  /// It runs only under Python.
  bool needs_python = false;
  /// It judges the operator from some of its calls, or from all together, so a baseline keeps no answer for
  /// one.
  bool spans_calls = false;
  /// One call on which it decides the part that a finding concerns refutes that finding.
  bool is_refutable = false;
  /// Optional: the part of it that needs no kernel, for a vouched call that cannot be executed here.
  void (*run_unexecuted)(const Trial& trial, Findings& findings) = nullptr;
  /// Why it cannot run on a device, if so. It then runs on CPU, where the operator does.
  std::string_view needs_cpu;
};

std::span<const Check> all_checks();

/// Leaves in the settings only the checks named, and their rules. Throws InputError for a name that is
/// unknown, or whose check cannot run under these settings.
void keep_only_checks(std::vector<std::string> names, Settings& settings);

/// The checks that these settings call for.
std::vector<const Check*> selected_checks(const Settings& settings);

/// What to say once if these settings select a check that needs Python, and there is none. Otherwise empty.
std::string_view note_on_python(const Settings& settings);

/// Those checks by name, each with the names of its selected rules.
std::map<std::string, std::vector<std::string>> rules_by_check(const Settings& settings);

}  // namespace opvet
