#include "runner/keeping.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/call_json.h"
#include "model/text.h"

namespace opvet {
namespace {

constexpr std::size_t kMostKept = 8;

/// A number that opvet drew stands for any other, but each one that somebody gave may be a case of its own.
std::string trait_of(const Value& value, Origin origin) {
  if (const auto* tensor = value.get_if<TensorValue>())
    return is_inexact(tensor->dtype) ? "floating" : "integral";
  if (value.is<List>()) return "list";
  return origin != Origin::Given && value.is_number() && !value.is<bool>() ? "number" : describe(value);
}

/// What an operator is likely to branch on: each option, and the rank and emptiness of the first tensor.
std::set<std::string> traits_of(const Call& call) {
  std::set<std::string> traits;
  const auto first = std::ranges::find_if(call.args, &Value::is<TensorValue>);
  if (first != call.args.end()) {
    const Shape& shape = std::get<TensorValue>(*first).shape;
    if (element_count(shape) == 0) return {"empty"};
    traits.insert(fmt::format("rank {}", shape.size()));
  }
  if (has_any(call.invented, kUnusualChanges - Invented::DtypeKind)) return {};
  traits.insert(fmt::format("{} and {} arguments", call.args.size(), call.kwargs.size()));
  for (std::size_t i = 0; i < call.args.size(); ++i)
    traits.insert(fmt::format("{}={}", i, trait_of(call.args[i], call.origin)));
  for (const auto& [name, value] : call.kwargs)
    traits.insert(fmt::format("{}={}", name, trait_of(value, call.origin)));
  return traits;
}

/// The checks that it would be the first kept call to conclude, the faults that it would be the first to
/// escape, and the traits that it would be the first to have. `covered` are the traits of `kept`.
std::ptrdiff_t news_in(const KeptCall& candidate, const std::vector<KeptCall>& kept,
                       const std::set<std::string>& covered) {
  // An empty call may compare nothing, and still be refused one day.
  if (candidate.concluded.empty() && !has_any(candidate.call.invented, Invented::Empty)) return 0;
  const auto is_new = [&](const std::string& check) {
    return std::ranges::none_of(kept, [&](const KeptCall& one) { return has(one.concluded, check); });
  };
  const auto is_escaped = [&](const std::string& id) {
    return !has(candidate.faults, id) &&
           std::ranges::all_of(kept, [&](const KeptCall& one) { return has(one.faults, id); });
  };
  const auto is_uncovered = [&](const std::string& trait) { return !covered.contains(trait); };
  return std::ranges::count_if(traits_of(candidate.call), is_uncovered) +
         std::ranges::count_if(candidate.concluded, is_new) +
         (kept.empty() ? 0 : std::ranges::count_if(kept.front().faults, is_escaped));
}

}  // namespace

std::vector<KeptCall> worth_keeping(std::vector<KeptCall> kept, std::vector<KeptCall> candidates) {
  std::set<std::string> covered;
  for (const KeptCall& one : kept) covered.merge(traits_of(one.call));
  const auto worth = [&](const KeptCall& one) {
    return std::tuple(news_in(one, kept, covered), -std::ssize(one.faults),
                      !has_any(one.call.invented, kUnusualChanges), one.dtypes.size(),
                      -std::max<std::int64_t>(element_count(one.call), 64));
  };
  while (kept.size() < kMostKept && !candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, worth);
    if (news_in(*best, kept, covered) == 0) break;
    covered.merge(traits_of(best->call));
    kept.push_back(std::move(*best));
    candidates.erase(best);
  }
  return kept;
}

}  // namespace opvet
