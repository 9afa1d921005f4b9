#include "model/finding.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "model/limits.h"
#include "model/random.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSites = 16;
constexpr std::size_t kMostCombinations = 200;

bool has_size_of_one(const Call& call) {
  bool found = false;
  for_each_tensor_of(
      call, [&](const TensorValue& tensor) { found = found || std::ranges::count(tensor.shape, 1) != 0; });
  return found;
}

/// Smaller is the better witness. Sizes of 0 and 1 show little, and look like the cause when they are not.
auto rank(const Finding& finding) {
  const std::int64_t elements = element_count(finding.call);
  const int changes = std::popcount(static_cast<unsigned>(finding.invented));
  return std::tuple(finding.flaky, -static_cast<int>(finding.severity), finding.inherited,
                    finding.standing == Standing::Exotic, elements == 0, elements > kLargeCall, changes,
                    has_size_of_one(finding.call), elements);
}

template <class T>
void add_new(std::vector<T>& into, const std::vector<T>& more, std::size_t most) {
  for (const T& item : more) {
    if (into.size() < most && std::ranges::find(into, item) == into.end()) into.push_back(item);
  }
}

std::string hash_text(std::string_view op, Rule rule, std::string_view concerns) {
  return fmt::format("{:016x}", stable_hash(fmt::format("{}\n{}\n{}", op, name_of(rule), concerns)));
}

bool strip_suffix(std::string& name, std::string_view suffix) {
  const bool has_it = name.ends_with(suffix);
  if (has_it) name.resize(name.size() - suffix.size());
  return has_it;
}

/// `aten::add` for `aten::add.out`, `aten::add_.Tensor` and `aten::_foreach_add.List`.
std::string family_of(std::string_view op) {
  constexpr std::string_view kForeach = "_foreach_";
  std::string name(base_name_of(op));
  if (is_python_name(op)) return name;
  if (const std::size_t at = name.find(kForeach); at != std::string::npos) name.erase(at, kForeach.size());
  if (!name.ends_with("__")) strip_suffix(name, "_");
  strip_suffix(name, "_functional");
  strip_suffix(name, "_out");
  // ATen's `det` is `linalg_det`, which is `_linalg_det`.
  for (const std::string_view prefix : {"aten::_", "aten::native_", "aten::linalg_"}) {
    if (name.starts_with(prefix)) name.replace(0, prefix.size(), "aten::");
  }
  return name;
}

/// For the other rules `concerns` names an argument, an output or an inner operator, and one fault often
/// shows in several.
bool concerns_a_kind_of_fault(Rule rule) {
  static const RuleSet kRules = RuleSet::parse({"transform", "state", "runtime"});
  return kRules.has(rule);
}

}  // namespace

std::string_view name_of(CodePart part) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"kernel", "backward", "forward formula", "fake kernel", "vmap rule", "decomposition"});
  return kNames.at(static_cast<std::size_t>(part));
}

std::string_view name_of(Placed placed) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"at the fault", "in the part", "at the definition"});
  return kNames.at(static_cast<std::size_t>(placed));
}

std::string_view name_of(Standing standing) {
  switch (standing) {
    case Standing::Vouched: return "vouched";
    case Standing::Exotic: return "exotic";
    default: return "ordinary";
  }
}

std::string Finding::id() const { return hash_text(op, rule, concerns); }

std::string Finding::cause_id() const {
  if (!shared_cause_id.empty()) return shared_cause_id;
  const bool is_inner = !cause.empty() && cause != op;
  const std::string_view kind = concerns_a_kind_of_fault(rule) ? std::string_view(concerns) : "";
  std::string line;
  if (placed == Placed::AtFault && !inherited && !location.file.empty())
    line = fmt::format("{}:{}", location.file.substr(location.file.rfind('/') + 1), location.line);
  // The line of a composite fault is the fault, whoever calls it. One that raises may be a shared check.
  if (name_of(rule).starts_with("composite/") && rule != Rule::CompositeResult) {
    if (!line.empty()) return hash_text(line, rule, "");
    // The forward formula of an inner operator only does what its caller asked for.
    if (location.file.empty() && !location.function.empty() &&
        !location.function.starts_with("torch::autograd::VariableType::"))
      return hash_text(location.function, rule, "");
  }
  std::string family = family_of(is_inner ? cause : op);
  const CodePart piece =
      strip_suffix(family, "_backward") && part == CodePart::Kernel ? CodePart::Backward : part;
  return hash_text(family, rule, fmt::format("{}\n{}\n{}", name_of(piece), kind, line));
}

void add_details(Finding& finding, const Finding& other) {
  if (!other.location.empty() && other.placed == Placed::AtFault)
    add_new(finding.other_sites, {other.location}, kMostSites);
  add_new(finding.other_sites, other.other_sites, kMostSites);
  std::erase(finding.other_sites, finding.location);
  add_new(finding.combinations, other.combinations, kMostCombinations);
}

void add_finding(std::vector<Finding>& findings, Finding finding) {
  const auto kept = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.rule == finding.rule && other.concerns == finding.concerns && other.op == finding.op;
  });
  if (kept == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  if (rank(finding) < rank(*kept)) std::swap(finding, *kept);
  add_details(*kept, finding);
}

}  // namespace opvet
