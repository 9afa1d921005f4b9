#include "model/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>

#include "model/error.h"
#include "model/text.h"

namespace opvet {
namespace {

constexpr auto kSeverities = std::to_array<std::string_view>({"note", "warning", "error"});

struct LaterRule {
  std::string name;
  RuleInfo info;
};

std::deque<LaterRule>& later_rules() {
  static std::deque<LaterRule> rules;
  return rules;
}

std::string_view group_of(const RuleInfo& info) { return info.name.substr(0, info.name.find('/')); }

[[noreturn]] void refuse(std::string_view name) {
  std::vector<std::string> known;
  for (const RuleInfo& info : all_rules()) {
    known.emplace_back(info.name);
    known.emplace_back(group_of(info));
  }
  const std::string hint = did_you_mean(name, known);
  throw InputError(fmt::format("unknown rule or group '{}'{}", name,
                               hint.empty() ? "; `opvet explain` lists them" : hint));
}

}  // namespace

bool is_known(Rule rule) { return static_cast<std::size_t>(rule) < all_rules().size(); }

const RuleInfo& info_of(Rule rule) {
  const auto index = static_cast<std::size_t>(rule);
  return is_known(rule) ? all_rules()[index] : later_rules().at(index - all_rules().size()).info;
}

Rule rule_of_report(std::string_view name) {
  if (const std::optional<Rule> rule = parse_rule(name)) return *rule;
  std::deque<LaterRule>& later = later_rules();
  if (const auto met = std::ranges::find(later, name, &LaterRule::name); met != later.end())
    return met->info.rule;
  const std::size_t index = all_rules().size() + later.size();
  if (index > UINT8_MAX) throw InputError("the report has too many rules that this opvet does not know");
  LaterRule& added = later.emplace_back(LaterRule{std::string(name)});
  added.info = {.rule = static_cast<Rule>(index),
                .name = added.name,
                .severity = Severity::Error,
                .symptom = Symptom::WrongValues,
                .summary = "This opvet does not know the rule.",
                .why = "A later release wrote the report.",
                .remedy = "a later opvet has this rule, and its `opvet explain` describes it"};
  return added.info.rule;
}

std::string_view name_of(Rule rule) { return info_of(rule).name; }
std::string_view name_of(Severity severity) { return kSeverities.at(static_cast<std::size_t>(severity)); }

std::string_view name_of(Symptom symptom) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"wrong values", "crash", "raises", "metadata", "refusal",
                                       "silently lacks", "loudly lacks", "harmless", "misleads"});
  return kNames.at(static_cast<std::size_t>(symptom));
}

std::optional<Rule> parse_rule(std::string_view name) {
  for (const RuleInfo& info : all_rules()) {
    if (info.name == name) return info.rule;
  }
  return std::nullopt;
}

std::optional<Severity> parse_severity(std::string_view name) {
  for (const Severity severity : {Severity::Note, Severity::Warning, Severity::Error}) {
    if (name_of(severity) == name) return severity;
  }
  return std::nullopt;
}

RuleSet::RuleSet(std::initializer_list<Rule> rules) {
  for (const Rule rule : rules) {
    if (is_known(rule)) bits_.set(static_cast<std::size_t>(rule));
  }
}

RuleSet RuleSet::all() { return RuleSet(std::bitset<64>((std::uint64_t{1} << all_rules().size()) - 1)); }

RuleSet RuleSet::parse(const std::vector<std::string>& names) {
  RuleSet rules;
  for (const std::string& written : names) {
    std::string_view name = trim(written);
    if (name.ends_with("/*")) name.remove_suffix(1);
    if (name.ends_with('/')) name.remove_suffix(1);
    RuleSet named;
    for (const RuleInfo& info : all_rules()) {
      if (name == "all" || name == info.name || name == group_of(info)) named = named | RuleSet{info.rule};
    }
    if (named.empty()) refuse(name);
    rules = rules | named;
  }
  return rules;
}

std::vector<std::string> RuleSet::names() const {
  std::vector<std::string> names;
  for (const RuleInfo& info : all_rules()) {
    if (has(info.rule)) names.emplace_back(info.name);
  }
  return names;
}

RuleSet select_rules(const std::vector<std::string>& select, const std::vector<std::string>& ignore) {
  const RuleSet selected = select.empty() ? RuleSet::all() : RuleSet::parse(select);
  return (selected | RuleSet{Rule::RuntimeCrash, Rule::RuntimeTimeout, Rule::RuntimeRejects}) -
         RuleSet::parse(ignore);
}

}  // namespace opvet
