#include "model/finding.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "model/random.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSites = 16;
constexpr std::size_t kMostCombinations = 200;

/// Smaller is the better witness. An empty tensor shows little, so a call with elements comes first.
auto rank(const Finding& finding) {
  const std::int64_t elements = element_count(finding.call);
  return std::tuple(-static_cast<int>(finding.severity), finding.flaky, elements == 0, elements);
}

template <class T>
void add_new(std::vector<T>& into, const std::vector<T>& more, std::size_t most) {
  for (const T& item : more) {
    if (into.size() < most && std::ranges::find(into, item) == into.end()) into.push_back(item);
  }
}

}  // namespace

std::string Finding::id() const {
  return fmt::format("{:016x}", stable_hash(fmt::format("{}\n{}\n{}", op, name_of(rule), concerns)));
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
  if (!finding.location.empty()) add_new(kept->other_sites, {finding.location}, kMostSites);
  add_new(kept->other_sites, finding.other_sites, kMostSites);
  std::erase(kept->other_sites, kept->location);
  add_new(kept->combinations, finding.combinations, kMostCombinations);
}

}  // namespace opvet
