// What a run found. A check of one call, all checks of one operator and a whole shard are merged upward.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/dtype_table.h"
#include "model/finding.h"

namespace opvet {

/// When outcomes merge, the later in this list wins.
enum class Status : std::uint8_t { NotApplicable, Unchecked, Inconclusive, Pass, Fail };

struct Outcome {
  Status status = Status::Unchecked;
  std::int64_t runs = 0;  ///< Executions compared with a reference.
  std::string reason;     ///< Why nothing was compared, or what limits a pass.

  static Outcome pass(std::int64_t runs, std::string reason = {}) {
    return {Status::Pass, runs, std::move(reason)};
  }
  static Outcome not_applicable(std::string reason) { return {Status::NotApplicable, 0, std::move(reason)}; }
  static Outcome unchecked(std::string reason) { return {Status::Unchecked, 0, std::move(reason)}; }
  static Outcome inconclusive(std::string reason) { return {Status::Inconclusive, 0, std::move(reason)}; }
  bool operator==(const Outcome&) const = default;
};

/// A finding that a spec set aside.
struct Waived {
  Rule rule = Rule::CompositeResult;
  std::string concerns;
  std::string reason;

  bool operator==(const Waived&) const = default;
};

/// How far `opvet fuzz` searched.
struct FuzzStats {
  std::int64_t cases = 0;     ///< Calls drawn and checked.
  std::int64_t accepted = 0;  ///< Of those.
  std::int64_t replayed = 0;  ///< Calls of the corpus, checked before them.
  double seconds = 0;         ///< Spent on the cases, without shrinking.

  double cases_per_second() const { return seconds > 0 ? static_cast<double>(cases) / seconds : 0; }
  double accepted_share() const {
    return cases > 0 ? static_cast<double>(accepted) / static_cast<double>(cases) : 0;
  }
  bool operator==(const FuzzStats&) const = default;
};

struct OperatorResult {
  std::string op;
  std::string schema;
  std::string source;      ///< Of its calls: `given`, `spec`, `derived` or `guessed`.
  FileLine defined_at;     ///< Its registration, if known.
  FileLine described_at;   ///< Its spec or first given call, if any.
  std::int64_t calls = 0;  ///< Accepted.
  std::int64_t rejected = 0;
  std::string reason;  ///< The last rejection, or why no call was tried.
  std::map<std::string, Outcome> checks;
  std::vector<Finding> findings;
  std::vector<Waived> waived;
  DtypeTable dtypes;
  FuzzStats fuzz;

  /// Fail with an error-level finding; else Pass if some check compared something; else Unchecked.
  Status status() const;
  /// Why the status is Unchecked.
  std::string unchecked_reason() const;
  bool operator==(const OperatorResult&) const = default;
};

struct Shard {
  int index = 1;  ///< Counts from 1.
  int count = 1;

  bool owns(std::string_view op) const;
  bool operator==(const Shard&) const = default;
};

struct Environment {
  std::string opvet;
  std::string torch;
  std::string host = "native";
  std::string command = "check";
  std::uint64_t seed = 0;
  std::string device = "cpu";
  bool variants = true;
  std::vector<std::string> rules;                          ///< The selected ones.
  std::map<std::string, std::vector<std::string>> checks;  ///< Each check that ran, and its selected rules.
  std::vector<std::string> patterns;
  std::vector<std::string> libraries;
  std::vector<std::string> imports;
  std::vector<std::string> specs;
  std::vector<std::string> calls_files;
  std::string selection;  ///< A hash of the operators selected before sharding; equal across shards.

  bool operator==(const Environment&) const = default;
};

struct Run {
  Environment environment;
  Shard shard;
  bool partial = false;  ///< It was interrupted.
  double seconds = 0;
  std::vector<std::string> notes;         ///< What the reader should know about the run as a whole.
  std::vector<OperatorResult> operators;  ///< Sorted by name.

  bool operator==(const Run&) const = default;
};

std::string_view name_of(Status status);
void merge(Outcome& into, const Outcome& part);
void merge(FuzzStats& into, const FuzzStats& part);

/// Adds the counts, outcomes, findings and tables of `part`, which is of the same operator.
void merge(OperatorResult& into, OperatorResult part);

}  // namespace opvet
