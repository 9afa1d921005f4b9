// autograd/second: backward and forward AD are functions too, and their derivatives must match finite
// differences.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/derivatives/failure.h"
#include "checker/derivatives/first_derivative.h"
#include "checker/derivatives/precise.h"

namespace opvet {
namespace {

using Mode = FirstDerivative::Mode;

class SecondDerivatives {
 public:
  SecondDerivatives(const Trial& shown, const Trial& precise, Findings& findings)
      : shown_(shown), precise_(precise), findings_(findings), has_tangents_(has_tangents(precise)) {}

  void run() {
    const Attempt<Graph> backward = record_backward(precise_);
    if (!backward)
      return findings_.not_applicable("its backward refuses to be recorded: " + backward.raised().message);
    if (has_node(*backward, "::Error"))
      return findings_.not_applicable("its backward is once_differentiable");
    // A backward that autograd cannot see into at all, such as a raw kernel, lacks a feature and has no wrong
    // formula.
    // A Triton kernel that stores into a tensor with a history leaves that history as it was.
    const bool launches = !precise_.subject().handle && precise_.kernel_steps() > 0;
    is_zero_ = backward->differentiable.empty();
    is_opaque_ = is_zero_ || (launches && !has_node(*backward, "Backward"));
    if (has_node(*backward, "WarnNotImplemented")) {
      is_opaque_ = true;
      findings_.compared();
      return report("",
                    "has a second derivative that is silently zero: its backward calls an operator for which "
                    "no derivative is registered");
    }
    if (judge(Mode::Backward) && has_tangents_ && !has_python_function()) judge(Mode::Forward);
  }

 private:
  /// PyTorch turns forward AD off in the `jvp` of an `autograd.Function`, so no author can mend its tangent.
  /// The names of ATen's nodes end in a number.
  bool has_python_function() const {
    const Attempt<Graph> graph =
        record_graph(precise_, precise_.arguments().fresh(), derivatives(precise_).slots());
    return graph && has_node(*graph, "Backward");
  }

  void report(const std::string& concerns, const std::string& text, bool is_finite = true) {
    Fault fault{.rule = Rule::AutogradSecond,
                .concerns = is_opaque_ ? "" : concerns,
                .text = text,
                .is_not_finite = !is_finite};
    if (is_opaque_) fault.symptom = Symptom::SilentlyLacks;
    derivative_fault(shown_, derivatives(precise_).slots(), fault, findings_);
  }

  /// False if something is wrong.
  bool judge(Mode mode) {
    const FirstDerivative first(precise_, mode);
    const Trial& trial = first.trial();
    const Derivatives& analysis = derivatives(trial);
    if (mode == Mode::Backward && analysis.state() == Derivatives::State::Raises) {
      const Fault fault{Rule::AutogradSecond, "raises",
                        "has a second derivative that raises: " + analysis.raised()->message,
                        Symptom::Raises};
      derivative_fault(shown_, derivatives(precise_).slots(), fault, findings_, analysis.raised());
      findings_.skipped("its second derivative raises: " + analysis.raised()->message);
      return false;
    }
    if (!analysis.runs()) {
      findings_.not_applicable("it has no second derivative, and says so: " + analysis.reason());
      return true;
    }
    bool is_right = true;
    for (const std::size_t slot : analysis.slots()) {
      if (!can_be_judged(trial, slot)) continue;
      std::vector<Pass> passes;
      if (mode == Mode::Backward)
        passes.push_back({.slots = analysis.slots(), .when = " in reverse over reverse"});
      if (has_tangents_) {
        passes.push_back(
            {.forward = true,
             .slots = {slot},
             .when = mode == Mode::Backward ? " in forward over reverse" : " in forward over forward"});
      }
      const Judgement verdict = judge_argument(trial, slot, passes);
      const std::string name = without_element(trial.argument_name(slot));
      if (verdict.kind == Judgement::Kind::Unsure) {
        if (mode == Mode::Backward)
          findings_.undecided(name, fmt::format("no verdict on {}: {}", name, verdict.text));
        continue;
      }
      findings_.compared(verdict.runs);
      findings_.decided(name);
      if (verdict.kind == Judgement::Kind::Right) continue;
      is_right = false;
      report(
          name,
          fmt::format("has a second derivative that is {}: its {} {}", is_zero_ ? "silently zero" : "wrong",
                      mode == Mode::Backward ? "backward" : "forward formula", verdict.text),
          verdict.is_finite);
      if (is_opaque_) break;
    }
    return is_right;
  }

  const Trial& shown_;
  const Trial& precise_;
  Findings& findings_;
  bool has_tangents_;
  bool is_opaque_ = false;
  bool is_zero_ = false;
};

}  // namespace

void check_second(const Trial& trial, Findings& findings) {
  if (!has_backward(trial, findings)) return;
  if (!is_thorough(trial))
    return findings.not_applicable("only an operator's first calls are differentiated twice");
  if (trial.subject().is_random() && depends_on_seed(trial)) return findings.not_applicable("it is random");
  if (!is_finite(trial.expected())) return findings.not_applicable("its results are not finite");
  const Variant precise = most_precise(trial);
  if (!precise)
    return findings.undecided("the operator needs its arguments to share memory, or to keep their layout");
  SecondDerivatives(trial, *precise, findings).run();
}

}  // namespace opvet
