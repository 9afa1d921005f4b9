// state/history: other calls come before, between and after the passes of this one.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/others.h"
#include "checker/variants/retype.h"

namespace opvet {
namespace {

/// Results that are merely unsteady seldom take the same wrong turn this often.
constexpr int kRounds = 3;
constexpr int kFreedAddresses = 32;
constexpr std::int64_t kFewElements = 1 << 16;

/// As a write in place does, but with the gaps between the elements too. False if the operator has rearranged
/// it.
bool overwrite(const at::Tensor& tensor, const at::Tensor& values) {
  const std::size_t bytes = values.storage().nbytes();
  if (tensor.sizes() != values.sizes() || tensor.strides() != values.strides() ||
      tensor.storage_offset() != values.storage_offset() || tensor.storage().nbytes() != bytes ||
      tensor.requires_grad())
    return false;
  if (bytes != 0) std::memcpy(tensor.storage().mutable_data(), values.storage().data(), bytes);
  tensor.unsafeGetTensorImpl()->bump_version();
  return true;
}

class HistoryCheck {
 public:
  HistoryCheck(const Trial& trial, const Trial& other, Findings& findings)
      : trial_(trial), other_(other), findings_(findings) {}

  void run() {
    findings_.compared();
    if (overwrites_a_result() || is_stale() || mixes_up_two_graphs()) return;
    if (trial_.settings().variants && is_thorough(trial_) && !trial_.subject().claims.brief)
      follow_other_calls();
  }

 private:
  bool report(const std::string& concerns, const std::string& text, const Indices& slots = {}) {
    derivative_fault(trial_, slots, {Rule::StateHistory, concerns, text}, findings_);
    return true;
  }

  bool overwrites(const Observer& observe, const Indices& slots) {
    const Attempt<Outputs> first = observe(trial_);
    if (!first) return false;
    const Outputs before = copy_of(*first);
    observe(other_);
    for (std::size_t i = 0; i < before.tensors.size(); ++i) {
      if (!is_dense(before.tensors[i]) || !difference(first->tensors[i], before.tensors[i], Tolerance{}))
        continue;
      const std::string name = output_name(first->places[i], trial_.slots());
      return report(without_element(name),
                    fmt::format("reuses its memory: a later call overwrites {} of an earlier one", name),
                    slots);
    }
    return false;
  }

  bool overwrites_a_result() {
    const Derivatives& analysis = derivatives(trial_);
    return overwrites(results_of(trial_).observe, {}) ||
           (analysis.runs() &&
            overwrites([&](const Trial& one) { return analysis.gradients_of(one); }, analysis.slots()));
  }

  /// The same tensors hold one call's values and then the other's. A cache may know their addresses already,
  /// so both results are compared with those on new tensors.
  std::optional<std::string> difference_after_refill(const Tensors& tensors) {
    std::vector<std::pair<const Trial*, Outputs>> seen;
    for (const Trial* one : {&other_, &trial_}) {
      const auto refill = [&](std::size_t slot) {
        return overwrite(tensors[slot], one->arguments().originals()[slot]);
      };
      const Attempt<Outputs> outputs =
          std::ranges::all_of(all_slots(trial_), refill) ? execute(*one, tensors) : Raised{};
      // A sparse or quantized result may hold on to an argument, and cannot always be copied.
      const auto is_plain = [](const at::Tensor& result) { return !result.defined() || is_dense(result); };
      if (!outputs || !std::ranges::all_of(outputs->tensors, is_plain)) return std::nullopt;
      seen.emplace_back(one, copy_of(*outputs));
    }
    const Observer apart = [&](const Trial& one) { return observe_apart(one); };
    for (const auto& [one, actual] : seen) {
      const Attempt<Outputs> expected = apart(*one);
      if (!expected) continue;
      const Agreement agreement = agree(actual, {*one, *expected, apart}, Noise::Reordered);
      if (agreement.differs()) return agreement.mismatches.front().text;
    }
    return std::nullopt;
  }

  /// No two of these executions get tensors at the same address.
  Attempt<Outputs> observe_apart(const Trial& one) {
    return execute(one, alive_.emplace_back(one.arguments().fresh()));
  }

  template <class F>
  static std::optional<std::string> in_every_round(const F& find_difference) {
    std::optional<std::string> text = find_difference();
    for (int round = 1; text && round < kRounds; ++round) {
      if (!find_difference()) return std::nullopt;
    }
    return text;
  }

  bool is_stale() {
    // Use up the addresses that earlier executions freed, which a cache may still know.
    const bool is_small = element_count(trial_.call()) < kFewElements;
    for (int run = 0; is_small && gets_costly_checks(trial_) && run < kFreedAddresses; ++run)
      observe_apart(trial_);
    const auto text = in_every_round(
        [&] { return difference_after_refill(alive_.emplace_back(trial_.arguments().fresh())); });
    return text && report("stale", "remembers its arguments: after they are changed in place, " + *text);
  }

  bool mixes_up_two_graphs() {
    const Derivatives& analysis = derivatives(trial_);
    if (!analysis.runs()) return false;
    const Observer alone = [&](const Trial& one) { return analysis.gradients_of(one); };
    const auto text = in_every_round([&]() -> std::optional<std::string> {
      const Attempt<Outputs> expected = alone(trial_);
      const Attempt<Graph> graph = record_graph(trial_, trial_.arguments().fresh(), analysis.slots());
      if (!expected || !graph || !record_graph(other_, other_.arguments().fresh(), analysis.slots()))
        return std::nullopt;
      const Attempt<Outputs> actual = analysis.gradients_from(trial_, *graph);
      if (!actual) return "backward raises: " + actual.raised().message;
      const Agreement agreement = agree(*actual, {trial_, *expected, alone}, Noise::Reordered);
      return agreement.differs() ? std::optional(agreement.mismatches.front().text) : std::nullopt;
    });
    return text && report("backward", "shares state between calls: after a second forward pass, " + *text,
                          analysis.slots());
  }

  /// A cache whose key leaves something out serves this call with what it made for the one before.
  void follow_other_calls() {
    std::vector<Value> other_floats = trial_.values();
    for (Value& value : other_floats) {
      if (auto* number = value.get_if<double>()) *number *= 0.75;
    }
    const Shape sizes = gets_costly_checks(trial_) ? growable_sizes(trial_) : Shape();
    std::vector<std::pair<std::string_view, Variant>> earlier;
    if (!sizes.empty())
      earlier.emplace_back("a larger call", grown(trial_, sizes.front(), 2 * sizes.front()));
    earlier.emplace_back("a call in another dtype",
                         vary(trial_, in_precision(trial_.values(), Dtype::BFloat16)));
    if (other_floats != trial_.values())
      earlier.emplace_back("a call with other numbers", vary(trial_, other_floats));
    const Observer results = results_of(trial_).observe;
    const Attempt<Outputs> before = execute(trial_);
    if (!before || !is_repeatable({trial_, *before, results})) return;
    // The calls before the last may have emptied the cache, so each round starts from the first.
    for (std::size_t count = 1; count <= earlier.size(); ++count) {
      for (const auto& [name, call] : std::span(earlier).first(count)) {
        if (call) execute(*call);
      }
      const Attempt<Outputs> after = execute(trial_);
      if (!after) continue;
      const Agreement::Kind kind = agree(*before, {trial_, *after, results}, Noise::Reordered).kind;
      if (kind != Agreement::Kind::Differs) continue;
      report("earlier calls", fmt::format("depends on earlier calls: after {}, {}", earlier[count - 1].first,
                                          mismatches(trial_, *after, *before).front().text));
      return;
    }
  }

  const Trial& trial_;
  const Trial& other_;
  Findings& findings_;
  std::deque<Tensors> alive_;
};

}  // namespace

void check_history(const Trial& trial, Findings& findings) {
  if (trial.expected().empty()) return findings.not_applicable("it has no result");
  if (trial.slots().empty()) return findings.not_applicable("it takes no tensor");
  if (!has_separate_tensors(trial))
    return findings.not_applicable("its tensors are not dense, or share memory");
  const Variant other = vary(trial, with_other_numbers(trial, all_slots(trial)));
  if (other && other->values() == trial.values())
    return findings.not_applicable("its values cannot be varied");
  if (!other || !other->accepted()) return findings.skipped("no call with other values was accepted");
  HistoryCheck(trial, *other, findings).run();
}

}  // namespace opvet
