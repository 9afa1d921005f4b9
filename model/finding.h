#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/call.h"
#include "model/rules.h"

namespace opvet {

struct Location {
  std::string function;
  std::string file;  ///< Empty without debug information.
  int line = 0;

  bool empty() const { return function.empty() && file.empty(); }
  bool operator==(const Location&) const = default;
};

/// Which wrapped/plain choices of one check of one call show a fault. A choice is a string with one
/// character for each of `tensors`: `1` wrapped, `0` plain.
struct ChoiceGrid {
  std::vector<std::string> tensors;
  std::vector<std::string> failing;  ///< The first few dozen, fewest wrapped first.
  std::vector<std::string> passing;  ///< Likewise.
  std::int64_t failing_count = 0;
  std::int64_t total = 0;

  bool operator==(const ChoiceGrid&) const = default;
};

/// How far a call is one that real callers make. docs/verdicts.md lists which call is which.
enum class Standing : std::uint8_t { Vouched, Ordinary, Exotic };

std::string_view name_of(Standing standing);

/// The piece of an operator's code that a finding is about.
enum class CodePart : std::uint8_t { Kernel, Backward, ForwardFormula, FakeKernel, VmapRule, Decomposition };

/// What a finding's location is.
enum class Placed : std::uint8_t {
  AtFault,       ///< The faulty line, or the one that raised.
  InPart,        ///< A line of the part at fault.
  AtDefinition,  ///< Where the operator is defined.
};

std::string_view name_of(CodePart part);
std::string_view name_of(Placed placed);

/// Where a tensor is off. Its last dimension runs across, and all the others down.
struct ErrorMap {
  Shape shape;
  /// A character for each block of elements: `.` if none is off, else `1` to `9` for the ninths that are.
  std::vector<std::string> rows;

  bool operator==(const ErrorMap&) const = default;
};

/// What a script that repeats a finding must know, beside its call.
struct Recipe {
  std::vector<std::string> parameters;  ///< All of the operator's, in order. The next three are among them.
  std::vector<std::string> written;
  std::vector<std::string> held;            ///< By a Module.
  std::vector<std::string> differentiated;  ///< If the call marks none.
  std::string reference;
  /// Where what is right stands in a spec or a baseline, a script can only tell whether the results are still
  /// these: each `float32[2,3]`, and the sum of its magnitudes.
  std::vector<std::string> forms;
  std::vector<double> sums;

  bool operator==(const Recipe&) const = default;
};

/// One fault of one operator, however many calls, choices, dtypes and checks show it.
struct Finding {
  std::string op;
  Rule rule = Rule::CompositeResult;
  /// The offending inner operator, or the argument or output concerned; empty if the rule has none.
  std::string concerns;
  Severity severity = Severity::Error;
  std::string check;
  std::string message;  ///< A sentence that starts with the operator's name, without a full stop.
  std::string help;     ///< Empty: the rule's remedy.
  Call call;
  std::string call_text;  ///< `mylib::smooth(x: float32[2,3], width=2)`
  std::vector<std::string> wrapped;
  ChoiceGrid choices;
  std::vector<std::string> trace;
  std::string cause;  ///< The innermost operator at fault.
  Location location;
  std::vector<Location> other_sites;
  /// The combinations of dtypes that show it, each a line such as `self=int32: real int64, inferred int32`.
  std::vector<std::string> combinations;
  bool flaky = false;
  bool baselined = false;
  Standing standing = Standing::Ordinary;
  std::string why_exotic;
  Invented invented = Invented::Nothing;  ///< In the call, and in its incoming gradients.
  bool inherited = false;                 ///< `cause` is PyTorch's, and shows the fault alone.
  Symptom symptom = Symptom::WrongValues;
  std::string shared_cause_id;  ///< The `cause_id` of the finding that this one follows from, if any.
  CodePart part = CodePart::Kernel;
  Placed placed = Placed::AtFault;
  ErrorMap error_map;
  Recipe recipe;

  /// A hash of the operator, the rule and `concerns`. Baselines store it, so it never changes.
  std::string id() const;
  /// Shared by the findings that one mend is likely to end. docs/findings.md says which those are.
  std::string cause_id() const;
  bool operator==(const Finding&) const = default;
};

/// Adds the source sites and combinations of `other`, which has the same id.
void add_details(Finding& finding, const Finding& other);

/// Adds `finding`, or joins it to the one with its id. The graver, then the one with the more ordinary
/// call, then with the smaller, then the earlier stands for both, and keeps the other's source sites and
/// combinations.
void add_finding(std::vector<Finding>& findings, Finding finding);

}  // namespace opvet
