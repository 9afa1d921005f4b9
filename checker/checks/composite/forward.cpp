// The `forward` and `mode` checks.
#include "checker/checks/all.h"
#include "checker/checks/composite/procedure.h"
#include "checker/run/execute.h"

namespace opvet {
namespace {

/// Composites take other paths when an argument requires grad, so the call's marks are kept where they can
/// be.
class Forward : public Procedure {
 public:
  explicit Forward(const Trial& trial) : Procedure(trial), marked_(trial.marked()) {}

  bool run_plainly() {
    Attempt<Outputs> plain = run(trial.arguments().fresh());
    if (!plain && !marked_.empty()) {
      marked_.clear();
      return run_plainly();
    }
    if (plain) expected = std::move(*plain);
    return static_cast<bool>(plain);
  }

  std::optional<Raised> follow(ChosenTensors& tensors, Outputs& results) override {
    return keep(run(tensors.inputs(trial)), results);
  }

 protected:
  Attempt<Outputs> run(const Tensors& tensors) const {
    for (const std::size_t slot : marked_) tensors[slot].set_requires_grad(true);
    return execute(trial, tensors);
  }

  static std::optional<Raised> keep(Attempt<Outputs> outputs, Outputs& results) {
    if (outputs) results = std::move(*outputs);
    return outputs.failure();
  }

 private:
  Indices marked_;
};

class ForwardInMode final : public Forward {
 public:
  explicit ForwardInMode(const Trial& trial) : Forward(trial) {
    candidates.push_back({"factory results", Candidate::Use::Mode});
  }

  Choices choices() const override { return {{Choice(candidates.size(), '1')}}; }

  std::optional<Raised> follow(ChosenTensors& tensors, Outputs& results) override {
    const Tensors inputs = tensors.inputs(trial);
    const WrapperMode mode;
    return keep(run(inputs), results);
  }
};

template <class T>
std::unique_ptr<Procedure> prepare(const Trial& trial, Findings& findings) {
  auto procedure = std::make_unique<T>(trial);
  if (procedure->run_plainly()) return procedure;
  findings.undecided("it raises when run again");
  return nullptr;
}

}  // namespace

void check_forward(const Trial& trial, Findings& findings) {
  check_choices(trial, prepare<Forward>, findings);
}

void check_mode(const Trial& trial, Findings& findings) {
  check_choices(trial, prepare<ForwardInMode>, findings);
}

}  // namespace opvet
