// transform/symbolic: forward and backward are traced once, with a symbol for each size from 2 on. The trace
// must hold for real calls of other sizes, and must not tie itself to whatever size it is shown.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/run/inference.h"
#include "checker/run/interpreter.h"
#include "checker/run/placement.h"
#include "checker/variants/layouts.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSizes = 4;
constexpr std::int64_t kMostElements = 1 << 20;

class SymbolicCheck {
 public:
  SymbolicCheck(const Trial& trial, Indices slots, Findings& findings) : trial_(trial), findings_(findings) {
    for (const Slot& slot : trial.slots()) request_.names.push_back(slot.name);
    request_.differentiated = std::move(slots);
    Shape sizes = element_count(trial.call()) <= kMostElements && trial.settings().variants
                      ? growable_sizes(trial)
                      : Shape();
    sizes.resize(std::min(sizes.size(), kMostSizes));
    for (const std::int64_t size : sizes) {
      for (const std::int64_t larger : {size + 1, 2 * size}) {
        if (Variant other = grown(trial, size, larger)) others_.push_back(std::move(other));
      }
    }
  }

  void run() {
    TraceRequest request = request_;
    for (const Variant& other : others_) request.others.push_back(other->arguments().originals());
    Attempt<Trace> traced = trace(trial_, request);
    if (!traced) return explain(traced.raised());
    findings_.compared();
    std::set<std::string> reported;
    for (std::size_t i = 0; i < others_.size(); ++i) {
      if (traced->shapes[i]) {
        compare_shapes(*others_[i], *traced->shapes[i]);
      } else if (reported.size() < traced->pins.size()) {
        compare_pins(*others_[i], traced->pins, reported);
      }
    }
    if (!has_met_other_sizes_) findings_.remark("the trace met no real call of other sizes");
  }

 private:
  static Attempt<Trace> trace(const Trial& trial, const TraceRequest& request) {
    const Tensors inputs = trial.arguments().fresh();
    return attempt(trial, [&] { return interpreter().trace(function_of(trial), inputs, request); });
  }

  /// What raises with plain sizes too is the compile check's.
  void explain(const Raised& raised) {
    TraceRequest forward = request_;
    forward.differentiated.clear();
    const bool in_backward = !request_.differentiated.empty() && trace(trial_, forward);
    TraceRequest fixed = in_backward ? request_ : forward;
    fixed.symbolic = false;
    if (trace(trial_, fixed)) {
      const std::string how = in_backward ? "in backward with symbolic sizes" : "with symbolic sizes";
      return report_raise(
          trial_,
          {Rule::TransformSymbolic, how, fixed.differentiated, nullptr, in_backward ? "backward" : ""},
          raised, findings_);
    }
    findings_.skipped(fmt::format("{} does not run on fake tensors", in_backward ? "its backward" : "it"));
    request_ = forward;
    if (in_backward) run();
  }

  /// The operator accepts it, and returns as many tensors. `unbind` has no choice but to pin a size.
  bool is_free(const Trial& other) {
    const bool free = other.accepted() && other.expected().tensors.size() == trial_.expected().tensors.size();
    has_met_other_sizes_ = has_met_other_sizes_ || free;
    return free;
  }

  static std::string shapes_of(const Trial& trial) {
    std::vector<std::string> words;
    for (const std::size_t slot : all_slots(trial))
      words.push_back(
          fmt::format("{}[{}]", trial.slots()[slot].name, fmt::join(trial.tensor(slot).shape, ",")));
    return fmt::to_string(fmt::join(words, ", "));
  }

  void compare_shapes(const Trial& other, const std::vector<Shape>& traced) {
    if (!is_free(other)) return;
    findings_.compared();
    const Outputs& real = other.expected();
    for (std::size_t i = 0; i < std::min(traced.size(), real.tensors.size()); ++i) {
      const auto fits = [](std::int64_t size, std::int64_t claim) {
        return claim == kDependsOnData || claim == size;
      };
      if (!real.tensors[i].defined() || std::ranges::equal(real.tensors[i].sizes(), traced[i], fits))
        continue;
      const std::string name = output_name(real.places[i], trial_.slots());
      const std::string text = fmt::format(
          "returns shape [{}] as {} for {}, but its trace with symbolic sizes says [{}]",
          fmt::join(real.tensors[i].sizes(), ","), name, shapes_of(other), fmt::join(traced[i], ","));
      findings_.fault(trial_, {Rule::TransformSymbolic, without_element(name), text}).cause_is_known =
          !trial_.subject().is_traced_through();
    }
  }

  /// A fake kernel that insists on a size refuses another. One that pins it takes the other, and pins that.
  void compare_pins(const Trial& other, const std::vector<Pin>& pins, std::set<std::string>& reported) {
    const Attempt<Trace> again = trace(other, request_);
    for (const Pin& pin : again ? pins : std::vector<Pin>()) {
      const auto moved = [&](const Pin& one) {
        return one.expression == pin.expression && one.value != pin.value;
      };
      if (std::ranges::none_of(again->pins, moved) || !is_free(other) ||
          !reported.insert(pin.expression).second)
        continue;
      const Location line = blame(pin.backtrace);
      const bool by_parameter = pin.by_parameter && !line.empty() && line == pin.backtrace.script;
      // Code that tracers follow may loop over a size on purpose.
      const bool is_mild = by_parameter || (trial_.subject().is_traced_through() && !pin.in_backward);
      const Fault fault{Rule::TransformSymbolic, pin.in_backward ? "pinned in backward" : "pinned",
                        fmt::format("pins {} to {} when {} is traced{}, though it also takes {}",
                                    pin.expression, pin.value, pin.in_backward ? "backward" : "it",
                                    by_parameter ? ", by passing it as a plain number to an operator" : "",
                                    shapes_of(other)),
                        is_mild ? Symptom::Misleads : Symptom::Metadata};
      Finding& finding =
          derivative_fault(trial_, pin.in_backward ? request_.differentiated : Indices{}, fault, findings_)
              .finding;
      finding.location = line;
      if (by_parameter)
        finding.help = "declare that parameter as SymInt in the schema of the operator that gets it";
    }
  }

  const Trial& trial_;
  Findings& findings_;
  TraceRequest request_;
  std::vector<Variant> others_;
  bool has_met_other_sizes_ = false;
};

}  // namespace

void check_symbolic(const Trial& trial, Findings& findings) {
  if (!is_seen_by_tracers(trial, findings)) return;
  if (!gets_costly_checks(trial)) return findings.not_applicable("it runs on a few calls only");
  const Variant plain = transformable(trial, all_contiguous(trial.values()), findings);
  if (!plain || !can_be_traced(*plain, findings)) return;
  SymbolicCheck(*plain, derivatives(trial).runs() ? derivatives(trial).slots() : Indices{}, findings).run();
}

void check_symbolic_unexecuted(const Trial& trial, Findings& findings) {
  const std::shared_ptr<const Trial> inferred = without_its_kernel(trial);
  if (trial.subject().is_traced_through() || !can_infer(trial) || !inferred->accepted())
    return findings.skipped("it does not run on Meta tensors");
  const Variant plain = transformable(*inferred, all_contiguous(trial.values()), findings);
  if (plain) SymbolicCheck(*plain, {}, findings).run();
  findings.remark("only its fake kernel was traced");
}

}  // namespace opvet
