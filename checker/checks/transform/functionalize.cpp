// transform/functionalize: the call, and what a program may do next with its views and written arguments.
#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/compare/memory.h"
#include "checker/run/interpreter.h"

namespace opvet {
namespace {

bool returns_a_view(const OperatorInfo& info) {
  return std::ranges::any_of(
      info.returns, [](const Parameter& result) { return !result.written && !result.alias_sets.empty(); });
}

bool compare(const Trial& trial, const Trial& program, const std::string& concerns, std::string_view next,
             Findings& findings) {
  if (!program.accepted()) return false;
  const auto run_under = [&](Transform transform) {
    const Subject subject = transformed(program, std::move(transform));
    return execute(Trial(program, subject));
  };
  Attempt<Outputs> actual = run_under(functionalized);
  if (!actual && is_about(actual.raised(), Topic::NoFunctionalForm)) {
    if (trial.settings().in_python) {
      actual = run_under(interpreter().functionalized);
    } else if (std::ranges::all_of(trial.info().returns,
                                   [](const Parameter& result) { return result.alias_sets.empty(); })) {
      findings.not_applicable("its functional form is made in Python, and `python -m opvet` checks it");
      return false;
    }
  }
  const Transformation how{Rule::TransformFunctionalize,
                           "under functionalization" + std::string(next),
                           {},
                           check_forward,
                           concerns};
  return compare_with_eager(actual, results_of(program), how, findings, &trial);
}

/// The call, followed by `next`, whose result is all that the program returns.
void compare_with_sequel(const Trial& trial,
                         const std::function<at::Tensor(const Tensors& inputs, const Tensors& results)>& next,
                         const std::string& concerns, std::string_view words, Findings& findings) {
  Subject subject = trial.subject();
  subject.claims.outputs.clear();
  subject.invoke = [&](torch::jit::Stack& stack) {
    const Tensors inputs = tensors_in(stack, trial.slots());
    stack = {next(inputs, function_of(trial)(inputs))};
  };
  compare(trial, Trial(trial, subject), concerns, words, findings);
}

void write_through_views(const Trial& trial, Findings& findings) {
  const auto overlaps = [](const at::Tensor& view) { return !view.defined() || may_overlap(view); };
  if (std::ranges::any_of(trial.expected().tensors, overlaps)) return;
  const auto zero_last = [](const Tensors& inputs, const Tensors& results) {
    results.back().zero_();
    return inputs.front().clone();
  };
  compare_with_sequel(trial, zero_last, "write", ", in its first argument after a write to the view",
                      findings);
}

/// A write in place keeps the gaps between an argument's elements, and later code may count on that.
void read_by_strides(const Trial& trial, Findings& findings) {
  const at::Tensor& first = trial.arguments().originals().front();
  if (!trial.slots().front().written || first.is_non_overlapping_and_dense() || first.size(-1) < 2) return;
  const auto first_two = [&](const Tensors& inputs, const Tensors& /*results*/) {
    return inputs.front().as_strided({2}, {first.stride(-1)}).clone();
  };
  compare_with_sequel(trial, first_two, "strides",
                      ", in what as_strided reads of its first argument afterwards", findings);
}

}  // namespace

void check_functionalize(const Trial& trial, Findings& findings) {
  const bool has_view = returns_a_view(trial.info());
  if (!has_view && std::ranges::none_of(trial.slots(), &Slot::written))
    return findings.not_applicable("it declares neither a write nor a view");
  if (trial.info().has_tag("inplace_view") && trial.slots().size() > 1)
    return findings.not_applicable(
        "it takes over another tensor's storage, and a functional tensor has none");
  const Variant plain = transformable(trial, trial.values(), findings);
  if (!plain || !compare(*plain, *plain, "", "", findings)) return;
  if (has_view) write_through_views(*plain, findings);
  // All of ATen's writes lose the gaps alike, so this is asked only of a call that somebody gave.
  if (trial.call().origin == Origin::Given && trial.info().is_aten()) read_by_strides(*plain, findings);
}

}  // namespace opvet
