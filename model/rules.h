#pragma once

#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opvet {

enum class Severity : std::uint8_t { Note, Warning, Error };

/// What a fault does to the caller. With the standing of the call, it decides the severity.
enum class Symptom : std::uint8_t {
  WrongValues,    ///< Silently.
  Crash,          ///< Or a hang.
  Raises,         ///< By accident, or where the caller cannot help it.
  Metadata,       ///< A dtype, a shape or strides.
  Refusal,        ///< The operator turns down, on purpose, a call that somebody vouches for.
  SilentlyLacks,  ///< A feature is missing, and nothing says so when it is used.
  LoudlyLacks,    ///< A feature is missing, and a call that needs it raises.
  Harmless,       ///< PyTorch allows it, or it is how an operator says that it is for inference only.
  Misleads,       ///< Eager results are right, but a compiler is told less than it could be, and pays for it.
};

/// Goes up with each release that changes what the gate compares. A baseline records it for each operator.
inline constexpr int kGateRevision = 2;

/// In the order of the table in rule_table.cpp.
enum class Rule : std::uint8_t {
  CompositeItem,
  CompositeData,
  CompositeResize,
  CompositeSet,
  CompositeWrite,
  CompositeMetadata,
  CompositeResult,
  CompositeBranch,
  DtypeMeta,
  DtypeDeclared,
  DtypePromotion,
  DtypeAutocast,
  DtypeAutocastInput,
  DtypeGrad,
  DtypeBackend,
  MetaShape,
  MetaStrides,
  MetaMissing,
  MetaAccepts,
  MetaRaises,
  BackendResult,
  ValuesReference,
  ValuesPrecision,
  ValuesPosition,
  ValuesChanged,
  AutogradMissing,
  AutogradWrong,
  AutogradSecond,
  AutogradNoTangent,
  AutogradRaises,
  AutogradMutation,
  SchemaMutation,
  SchemaAlias,
  SchemaVersion,
  SchemaUnusedWrite,
  SchemaOverlap,
  LayoutStrided,
  LayoutUninitialized,
  LayoutBounds,
  TransformVmap,
  TransformFunctionalize,
  TransformSymbolic,
  TransformCompile,
  TransformDecomposition,
  StateNondeterministic,
  StateHistory,
  StateGlobal,
  StateLeak,
  RuntimeCrash,
  RuntimeTimeout,
  RuntimeRejects,
};

struct RuleInfo {
  Rule rule;
  std::string_view name;
  Severity severity;         ///< At full standing; a finding may be milder.
  Symptom symptom;           ///< The usual one; a check may observe another.
  std::string_view summary;  ///< When it fires.
  std::string_view why;      ///< Why that matters.
  std::string_view remedy;
  std::string_view python_remedy;  ///< Empty if `remedy` serves Python too.
};

std::span<const RuleInfo> all_rules();
const RuleInfo& info_of(Rule rule);
std::string_view name_of(Rule rule);
std::optional<Rule> parse_rule(std::string_view name);

/// For a report, which a later release may have written. A name that is not in the table gets a Rule past its
/// end, which keeps that name and is in no RuleSet.
Rule rule_of_report(std::string_view name);
bool is_known(Rule rule);

std::string_view name_of(Symptom symptom);
std::string_view name_of(Severity severity);
std::optional<Severity> parse_severity(std::string_view name);

class RuleSet {
 public:
  RuleSet() = default;
  RuleSet(std::initializer_list<Rule> rules);
  static RuleSet all();
  /// The rules named by rule names, groups (`composite`) or `all`. Throws InputError on an unknown one.
  static RuleSet parse(const std::vector<std::string>& names);

  bool has(Rule rule) const {
    const auto index = static_cast<std::size_t>(rule);
    return index < bits_.size() && bits_[index];
  }
  bool empty() const { return bits_.none(); }
  std::vector<std::string> names() const;
  RuleSet operator|(const RuleSet& other) const { return RuleSet(bits_ | other.bits_); }
  RuleSet operator&(const RuleSet& other) const { return RuleSet(bits_ & other.bits_); }
  RuleSet operator-(const RuleSet& other) const { return RuleSet(bits_ & ~other.bits_); }
  bool operator==(const RuleSet&) const = default;

 private:
  explicit RuleSet(std::bitset<64> bits) : bits_(bits) {}
  std::bitset<64> bits_;
};

/// What `--select` and `--ignore` leave on. No selection means all; `runtime` is on unless ignored.
RuleSet select_rules(const std::vector<std::string>& select, const std::vector<std::string>& ignore);

}  // namespace opvet
