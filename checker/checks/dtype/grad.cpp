// dtype/grad: derivatives have their primal's dtype, and run on every mix of dtypes that forward takes.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/sweep.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// What is missing in single precision is missing in every dtype, and exceptions are slow.
bool speaks_for_all(const Case& one) {
  return one.change == Change::None && std::ranges::all_of(one.combination.terms, [](const DtypeTerm& term) {
           return term.form == DtypeTerm::Form::Number || term.dtype == Dtype::Float32 ||
                  !is_inexact(term.dtype);
         });
}

/// A written argument that takes on another dtype is no longer the tensor that had a derivative.
bool retypes_an_argument(const Trial& trial) {
  const Outputs& outputs = trial.expected();
  for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
    const int slot = outputs.places[i].slot;
    if (slot >= 0 && outputs.tensors[i].scalar_type() != to_torch(trial.tensor(slot).dtype)) return true;
  }
  return false;
}

/// The autograd engine gives every gradient its primal's dtype, so backward only has to run.
void check_backward(const Case& one, const Derivatives& analysis, Findings& findings) {
  if (analysis.runs()) findings.compared();
  if (analysis.runs() || analysis.raised())
    findings.add_row(one.row()).backward = analysis.runs() ? Support::Yes : Support::No;
  if (analysis.state() == Derivatives::State::Raises)
    report_failure(*one.trial, analysis, {.slots = analysis.slots()}, *analysis.raised(), findings);
  if (analysis.state() == Derivatives::State::Absent && analysis.raised())
    report_refusal(*one.trial, analysis.slots(), *analysis.raised(), findings);
}

/// False if the operator has no forward formula for this case.
bool check_tangents(const Case& one, const Derivatives& analysis, Findings& findings) {
  const Trial& trial = *one.trial;
  const Indices& slots = analysis.tangent_slots();
  if (!can_have_tangents(trial, slots)) return true;
  const Attempt<Duals> duals = push_forward(trial, slots);
  if (!duals) report_failure(trial, analysis, {.forward = true, .slots = slots}, duals.raised(), findings);
  if (!duals || !duals->has_tangent()) return false;
  findings.compared();
  for (std::size_t i = 0; i < duals->tangents.size(); ++i) {
    const at::Tensor& tangent = duals->tangents[i];
    if (!tangent.defined() || tangent.scalar_type() == duals->primals.tensors[i].scalar_type()) continue;
    const std::string output = without_element(output_name(duals->primals.places[i], trial.slots()));
    const std::string own = dtype_name(duals->primals.tensors[i].scalar_type());
    const std::string other = dtype_name(tangent.scalar_type());
    derivative_fault(trial, slots,
                     {.rule = Rule::DtypeGrad,
                      .concerns = output,
                      .text = fmt::format("gives {}, which is {}, a {} tangent", output, own, other),
                      .combination = one.line(fmt::format("primal {}, tangent {}", own, other))},
                     findings);
  }
  return true;
}

}  // namespace

void check_grad_dtype(const Trial& trial, Findings& findings) {
  if (trial.call().context.autocast)
    return findings.not_applicable("the autocast check covers derivatives under autocast");
  findings.not_applicable("it gave no gradient and no tangent");
  bool has_tangents = true;
  for (const Case* one : sweep_of(trial).cases()) {
    if (!one->accepted || retypes_an_argument(*one->trial)) continue;
    const Derivatives analysis = derivatives_like(*one->trial, trial);
    if (analysis.state() == Derivatives::State::Missing) return;
    check_backward(*one, analysis, findings);
    if (has_tangents) has_tangents = check_tangents(*one, analysis, findings) || !speaks_for_all(*one);
    if (!has_tangents && !analysis.runs() && speaks_for_all(*one)) return;
  }
}

}  // namespace opvet
