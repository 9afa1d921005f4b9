// The same call with junk and with zeros in new memory. What an `out` argument held before counts as new
// memory.
#include "checker/core/compare.h"
#include "checker/reference/derivative.h"
#include "checker/reference/layouts.h"
#include "checker/reference/reference_checks.h"

namespace opvet {
namespace {

/// The values with other contents in each `out` argument; nothing if there is none to change. One that is
/// not contiguous is left to the layout check.
std::optional<std::vector<Value>> with_other_outs(const Trial& trial) {
  std::optional<std::vector<Value>> values;
  for (const Slot& slot : trial.slots()) {
    const TensorValue& given = tensor_at(trial.values(), slot);
    if (!slot.is_out || !given.storage.empty() || given.layout != Layout::Strided ||
        element_count(given.shape) == 0 || !is_contiguous(given)) {
      continue;
    }
    if (!values) values = trial.values();
    if (auto& data = tensor_at(*values, slot).data) {
      std::visit(
          [](auto& elements) {
            for (auto& element : elements) element = element == 0 ? 1 : 0;
          },
          *data);
    }
  }
  return values;
}

class UninitializedCheck {
 public:
  UninitializedCheck(const Trial& trial, OperatorResult& result) : trial_(trial), result_(result) {}

  Outcome run() {
    const auto zeroed = trial_.variant(trial_.values());
    if (!zeroed) return Outcome::unchecked("the call kills the process when new memory holds zeros");
    zeroed->fill = Fill::Zero;
    if (compare_outputs(*zeroed, "uninitialised memory")) {
      if (auto values = with_other_outs(trial_)) {
        if (const auto other = trial_.variant(std::move(*values)))
          compare_outputs(*other, "what out held before");
      }
      if (trial_.shared<Derivative>().state() == Derivative::State::Runs) compare_gradients(*zeroed);
    }
    return runs_ > 0 ? Outcome::pass(runs_, doubt_) : Outcome::inconclusive(doubt_);
  }

 private:
  /// Whether they are the same.
  bool compare_outputs(const Trial& other, std::string_view source) {
    if (!other.accepted()) {
      doubt_ = "it raises when run again: " + other.rejection().message;
      return false;
    }
    const auto found = mismatches(trial_.subject(), trial_.slots(), other.expected(), trial_.expected());
    if (!found.empty() && !(is_repeatable(trial_) && is_repeatable(other))) {
      doubt_ = "its results differ between identical executions";
      return false;
    }
    ++runs_;
    for (const Mismatch& mismatch : found) {
      add_finding(result_.findings,
                  trial_.finding(Rule::LayoutUninitialized, mismatch.concerns,
                                 fmt::format("has a result that depends on {}: with other contents there, {}",
                                             source, mismatch.text)));
    }
    return found.empty();
  }

  void compare_gradients(const Trial& zeroed) {
    const auto& derivative = trial_.shared<Derivative>();
    const auto pull_back = [&](const Trial& trial) {
      return derivative.pull_back(trial, trial.arguments().fresh(), derivative.slots(),
                                  Derivative::random_incoming(trial.seed()));
    };
    try {
      const Tensors junk = pull_back(trial_);
      const Tensors zero = pull_back(zeroed);
      for (std::size_t i = 0; i < junk.size(); ++i) {
        const auto differs = difference(trial_.subject(), zero[i], junk[i]);
        if (!differs) continue;
        if (difference(trial_.subject(), pull_back(trial_)[i], junk[i]) ||
            difference(trial_.subject(), pull_back(zeroed)[i], zero[i])) {
          doubt_ = "its gradients differ between identical executions";
          return;
        }
        const std::size_t slot = derivative.slots()[i];
        add_finding(
            result_.findings,
            derivative_finding(trial_, derivative.slots(), Rule::LayoutUninitialized,
                               "grad of " + argument_name(trial_, slot),
                               fmt::format("has a gradient that depends on uninitialised memory: with "
                                           "other contents there, the gradient of {} {}",
                                           trial_.slots()[slot].name, *differs)));
      }
      ++runs_;
    } catch (const std::exception&) {
      doubt_ = "backward raises when run again: " + describe_exception().message;
    }
  }

  const Trial& trial_;
  OperatorResult& result_;
  std::int64_t runs_ = 0;
  std::string doubt_;
};

}  // namespace

Outcome check_uninitialized(const Trial& trial, OperatorResult& result) {
  if (trial.expected().tensors.empty() && trial.expected().others.empty()) {
    return Outcome::not_applicable("it has no result");
  }
  return UninitializedCheck(trial, result).run();
}

}  // namespace opvet
