#include "model/finding.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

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
                    finding.standing == Standing::Exotic, elements == 0, changes,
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

}  // namespace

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
  return cause.empty() || cause == op ? id() : hash_text(cause, rule, "");
}

void add_details(Finding& finding, const Finding& other) {
  if (!other.location.empty()) add_new(finding.other_sites, {other.location}, kMostSites);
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
