// The faults and gaps that a project has accepted for now. docs/ci.md describes the file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/run.h"

namespace opvet {

inline constexpr int kBaselineFormat = 1;

/// One accepted finding.
struct BaselineEntry {
  std::string id;
  Rule rule = Rule::CompositeResult;
  std::string concerns;
  Severity severity = Severity::Error;
  std::string comment;
  /// What found it. A run that differs in these cannot tell that the fault is gone.
  std::string check;
  std::string host = "native";
  std::string device = "cpu";
  bool variants = true;
  bool flaky = false;
  Call call;  ///< Its `op` is the entry's operator.

  bool operator==(const BaselineEntry&) const = default;
};

struct BaselineOperator {
  std::string schema;
  std::string unchecked;  ///< Why; empty if it was checked.
  std::string comment;
  std::map<std::string, BaselineEntry> entries;  ///< By id.
  int revision = 1;                              ///< The kGateRevision of the release that last updated it.
  std::vector<std::string> loaded;    ///< The file names of the run's libraries and imports, sorted.
  std::vector<std::string> accepted;  ///< As in OperatorResult, sorted.
  std::vector<KeptCall> kept;
  /// What checked the kept calls. A run that differs in these cannot tell that they fare worse.
  std::string host = "native";
  std::string device = "cpu";
  bool variants = true;

  bool is_outdated() const { return revision < kGateRevision; }
  bool operator==(const BaselineOperator&) const = default;
};

struct Baseline {
  std::map<std::string, BaselineOperator> operators;

  const BaselineOperator* find(const std::string& op) const;
  const BaselineEntry* find(const Finding& finding) const;
  /// It lists the operator with this very schema.
  bool knows(const std::string& op, std::string_view schema) const;
  bool operator==(const Baseline&) const = default;
};

/// These throw InputError as `file:line: cause`. An empty file is an empty baseline.
Baseline parse_baseline(std::string_view text, const std::string& file);
Baseline read_baseline(const std::string& path);

/// One line for each operator and for each entry, sorted.
std::string to_text(const Baseline& baseline);

}  // namespace opvet
