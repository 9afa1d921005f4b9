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

/// When outcomes merge, the later in this list wins. Error is opvet's own failure.
enum class Status : std::uint8_t { NotApplicable, Unchecked, Inconclusive, Pass, Fail, Error };

/// A call's first, plain execution. It is the `check` of what is found there: a rejection, a crash, a hang.
inline constexpr std::string_view kPlainRun = "plain";

/// The search for smaller forms of a large call. It is no check, and what goes wrong there is nobody's fault.
inline constexpr std::string_view kReducing = "reducing";

/// Why an operator is unchecked if the run ended before its turn did.
inline constexpr std::string_view kInterrupted = "the run was interrupted";

/// The check that compares a kept call's results with those in the baseline.
inline constexpr std::string_view kChangedCheck = "changed";

/// Why a check is inconclusive on a call. Nearly every operator gets an empty one, so it limits no pass.
inline constexpr std::string_view kNothingToCompare = "its results are all NaN, None or empty";

/// What every report says of a run in which Triton's interpreter stood in for a GPU.
inline constexpr std::string_view kInterpreterNote =
    "Triton kernels ran on CPU, so the verdict is that of Triton's interpreter; it shows no race, no limit "
    "of a "
    "GPU and no fault of the compiler, and it runs neither bfloat16 nor float8";

struct Outcome {
  Status status = Status::Unchecked;
  std::int64_t runs = 0;  ///< Executions compared with a reference.
  std::string reason;     ///< Why nothing was compared, or what limits a pass.
  /// The ids of the errors that it found. Its status becomes Fail once one of them is confirmed.
  std::vector<std::string> errors;
  /// What needs a verdict on some call, such as each argument's gradient: why it has none, or empty once it
  /// has.
  std::map<std::string, std::string> parts;

  /// It compared something.
  bool concluded() const { return status == Status::Pass || (status == Status::Fail && runs > 0); }
  /// It applies, yet reached no conclusion.
  bool is_open() const { return status != Status::NotApplicable && !concluded(); }
  bool operator==(const Outcome&) const = default;
};

/// The source of an operator that a project defines, and that the calls files of its config leave out.
inline constexpr std::string_view kUncovered = "uncovered";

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

/// An accepted call, and what the checks made of it. A baseline keeps a few, so that the gate notices when
/// one fares worse.
struct KeptCall {
  Call call;
  /// The checks that compared something, and `backward in float16` for each dtype in which that ran.
  std::vector<std::string> concluded;
  std::vector<std::string> faults;  ///< The ids of the findings that the call itself shows, not a variant.
  std::vector<std::string> dtypes;  ///< The floating dtypes in which the operator also accepts it.
  std::vector<double> results;      ///< A few sums over each output. Empty if they are random.
  // A baseline holds neither of these.
  std::map<std::string, std::string> lapsed;  ///< The checks that compared nothing, and why.
  std::string call_text;

  bool operator==(const KeptCall&) const = default;
};

struct OperatorResult {
  std::string op;
  std::string schema;
  std::string source;      ///< Of its calls: `given`, `spec`, `derived`, `guessed`, `none` or kUncovered.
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
  std::string failure;  ///< How opvet itself failed, outside any check.
  std::vector<KeptCall> kept;
  std::vector<std::string> accepted;  ///< The fingerprints of its given calls, and of those of its spec.
  std::map<std::string, std::string> refused;  ///< By fingerprint: the call, and what became of it.
  /// Filled in by the checks of one call, for the runner to keep. It has no call if that is not worth
  /// keeping.
  KeptCall this_call;
  std::vector<std::string> notes;  ///< For the run as a whole, which takes them over.

  /// Error if opvet failed; else Fail with an error-level finding; else Pass if some check compared something
  /// and no call killed the process; else Unchecked.
  Status status() const;
  bool compared_something() const;
  bool was_interrupted() const { return calls == 0 && reason == kInterrupted; }
  /// Why the status is Unchecked or Error; empty otherwise.
  std::string status_reason() const;
  /// The checks that apply and reached no conclusion.
  std::vector<std::string> gaps() const;
  /// It passed or failed, and has gaps.
  bool is_partly_checked() const;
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
  /// It has every operator that its patterns match or, without any, that its libraries and imports define.
  bool complete = false;
  bool triton_interpreter = false;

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

/// Appends the operator, and takes over those of its notes that are new.
void add_operator(Run& run, OperatorResult result);

}  // namespace opvet
