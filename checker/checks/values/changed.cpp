// values/changed: three sums over each output, against those that a baseline recorded for the call.
#include <ATen/ops/tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "checker/checks/all.h"
#include "checker/checks/values/shared.h"
#include "checker/compare/numbers.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

constexpr std::size_t kSums = 3;
constexpr std::size_t kMostOutputs = 4;

/// Of the magnitudes, and twice with fixed weights. Baselines store these, so they never change.
Numbers sums_of(Numbers numbers) {
  const double largest = std::max(largest_of(numbers), 1.0);
  const Numbers weights = random_numbers(2 * numbers.size(), 0);
  Numbers sums(kSums);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isfinite(numbers[i]))
      numbers[i] = std::isnan(numbers[i]) ? 2 * largest : std::copysign(3 * largest, numbers[i]);
    sums[0] += std::abs(numbers[i]);
    sums[1] += weights[2 * i] * numbers[i];
    sums[2] += weights[(2 * i) + 1] * numbers[i];
  }
  return sums;
}

Attempt<Outputs> observe_sums(const Trial& trial) {
  Attempt<Outputs> results = observe_results(trial);
  if (!results) return results;
  Outputs sums;
  for (std::size_t i = 0; i < results->tensors.size() && sums.tensors.size() < kMostOutputs; ++i) {
    const Defined defined = output_claims(trial.subject(), results->places[i]).defined;
    if (is_readable(results->tensors[i]) && defined != Defined::Opaque)
      sums.add(at::tensor(sums_of(to_numbers(results->tensors[i], defined)), at::kDouble),
               results->places[i]);
  }
  return sums;
}

/// With seven digits. Empty if one is not finite.
Numbers to_record(const Outputs& sums) {
  Numbers record;
  for (const at::Tensor& tensor : sums.tensors) {
    for (const double sum : to_numbers(tensor)) {
      if (!std::isfinite(sum)) return {};
      const std::string text = fmt::format("{:.6e}", sum);
      std::from_chars(text.data(), text.data() + text.size(), record.emplace_back());
    }
  }
  return record;
}

Outputs from_record(const Numbers& record, Outputs like) {
  for (std::size_t i = 0; i < like.tensors.size(); ++i)
    like.tensors[i] = from_numbers(std::span(record).subspan(i * kSums, kSums), like.tensors[i]);
  return like;
}

}  // namespace

void check_changed(const Trial& trial, Findings& findings) {
  const Numbers recorded = std::exchange(findings.results(), {});
  const Variant zeroed =
      is_thorough(trial) || trial.is_spared() ? vary_zeroed(trial, trial.values()) : nullptr;
  if (!zeroed || !zeroed->accepted()) return findings.not_applicable("no baseline holds its results");
  const Outputs sums = *observe_sums(*zeroed);
  const Numbers now = to_record(sums);
  Agreement agreement{Agreement::Kind::Differs, {{.concerns = "outputs"}}};
  if (!recorded.empty() && recorded.size() == now.size()) {
    const Observer before = [&](const Trial& /*trial*/) { return from_record(recorded, sums); };
    agreement = agree(*zeroed, {Standard::Source::Recorded, before, observe_sums});
  }
  if (!agreement.differs()) {
    // The old numbers stay, so that an update on another CPU changes no line.
    findings.results() = recorded;
    return agreement.holds() ? findings.compared() : findings.undecided(agreement.doubt);
  }
  const bool is_random = depends_on_seed(*zeroed);
  if (!is_random) findings.results() = now;
  if (recorded.empty())
    return findings.not_applicable(is_random ? "it is random" : "no baseline holds its results");
  findings.compared();
  for (const Mismatch& mismatch : agreement.mismatches) {
    const auto part = [&](const Numbers& all) {
      return mismatch.tensor ? std::span(all).subspan(*mismatch.tensor * kSums, kSums) : std::span(all);
    };
    const std::string text = fmt::format(
        "gives other results than the baseline recorded: the sums over {} were [{}], and are now [{}]",
        mismatch.concerns, fmt::join(part(recorded), ", "), fmt::join(part(now), ", "));
    Sighting& sighting = findings.fault(trial, {Rule::ValuesChanged, mismatch.concerns, text});
    sighting.cause_is_known = sighting.has_finite_truth = true;
  }
}

}  // namespace opvet
