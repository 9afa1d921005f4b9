// state/nondeterministic: the same execution again and again, and on a large call with several threads.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/compare/memory.h"
#include "checker/derivatives/failure.h"
#include "checker/judge/relations.h"
#include "checker/run/threads.h"
#include "checker/variants/layouts.h"
#include "checker/variants/precisions.h"

namespace opvet {
namespace {

using Kind = Agreement::Kind;

constexpr int kThoroughRepetitions = 8;
constexpr int kThreadedRepetitions = 3;
constexpr int kThreads = 4;
/// On fewer elements one thread is done before the next has started.
constexpr std::int64_t kLarge = 8192;

/// Whether it draws from the default generator, which each execution starts anew.
bool is_random_unannounced(const Trial& trial) {
  return !trial.subject().is_traced_through() && gets_costly_checks(trial) && depends_on_seed(trial) &&
         is_repeatable(results_of(trial));
}

/// The integers of the list argument with this name; empty if there is none.
Shape list_named(const Trial& trial, std::string_view name) {
  const auto& arguments = trial.info().arguments;
  const auto found = std::ranges::find(arguments, name, &Parameter::name);
  return found == arguments.end() ? Shape() : integers_in(trial.values()[found - arguments.begin()]);
}

/// Strides that were guessed may give several elements one address, and then the last write stays. They are
/// those of a result, or of the view that `size` and `stride` describe, as in `as_strided_scatter`.
bool has_overlapping_result(const Trial& trial) {
  const Shape size = list_named(trial, "size");
  const Shape stride = list_named(trial, "stride");
  return (size.size() == stride.size() && may_overlap(TensorValue{.shape = size, .strides = stride})) ||
         std::ranges::any_of(trial.expected().tensors, [](const at::Tensor& result) {
           return is_dense(result) && may_overlap(result);
         });
}

class Repetition {
 public:
  Repetition(Observer observe, int threads, int count)
      : observe_(std::move(observe)), threads_(threads), count_(count) {}

  /// How some execution differs from the first, beyond rounding.
  std::optional<std::string> difference_on(const Trial& trial) const {
    const Attempt<Outputs> first = observe_(trial);
    for (int run = 0; first && run < count_; ++run) {
      const Attempt<Outputs> again = observe_with_threads(trial);
      if (!again && is_too_large(trial, again.raised())) break;
      if (!again) return "only one raises: " + again.raised().message;
      const Kind kind = agree(*again, {trial, *first, observe_}, Noise::Reordered).kind;
      if (kind == Kind::Differs || kind == Kind::Unrepeatable)
        return mismatches(trial, *again, *first).front().text;
    }
    return std::nullopt;
  }

  /// Terms that are added in any order can cancel, and leave mostly rounding. In float64 that is far smaller.
  bool is_rounding(const Trial& trial) const {
    const Variant precise = widened(trial, Dtype::Float64);
    return precise && precise->values() != trial.values() && precise->accepted() && observe_(*precise) &&
           !Repetition(observe_, threads_, 2 * kThoroughRepetitions).difference_on(*precise);
  }

 private:
  Attempt<Outputs> observe_with_threads(const Trial& trial) const {
    std::optional<Threads> team;
    if (threads_ > 1) team.emplace(threads_);
    return observe_(trial);
  }

  Observer observe_;
  int threads_;
  int count_;
};

/// True if it is steady.
bool repeat(const Trial& trial, const Indices& slots, int threads, int count, Findings& findings) {
  const Derivatives* analysis = slots.empty() ? nullptr : &derivatives(trial);
  const Repetition repetition(
      [&](const Trial& one) { return analysis != nullptr ? analysis->gradients_of(one) : execute(one); },
      threads, count);
  const std::optional<std::string> text = repetition.difference_on(trial);
  findings.compared(count);
  if (!text || repetition.is_rounding(trial)) return true;
  const Fault fault{.rule = Rule::StateNondeterministic,
                    .concerns = std::string(threads > 1 ? kConcernsThreads : ""),
                    .text = threads > 1 ? fmt::format("differs between one thread and {}: {}", threads, *text)
                                        : "differs between identical executions: " + *text,
                    .doubt = has_overlapping_result(trial) ? "elements of its result share memory" : "",
                    .could_be_misuse = true};
  derivative_fault(trial, slots, fault, findings);
  return false;
}

}  // namespace

void check_determinism(const Trial& trial, Findings& findings) {
  if (trial.subject().is_random() || trial.info().has_tag("nondeterministic_bitwise"))
    return findings.not_applicable("it is declared random");
  if (trial.expected().empty()) return findings.not_applicable("it has no result");
  const auto holds = [&](int threads, int count) {
    return repeat(trial, {}, threads, count, findings) &&
           (!derivatives(trial).runs() ||
            repeat(trial, derivatives(trial).slots(), threads, count, findings));
  };
  if (!holds(1, gets_costly_checks(trial) ? kThoroughRepetitions : 1)) return;
  if (element_count(trial.call()) >= kLarge && !holds(kThreads, kThreadedRepetitions)) return;
  if (is_random_unannounced(trial)) {
    findings
        .fault(trial, {Rule::StateNondeterministic, "seed",
                       "draws random numbers, and is not tagged nondeterministic_seeded", Symptom::Misleads})
        .cause_is_known = true;
  }
}

}  // namespace opvet
