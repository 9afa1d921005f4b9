// dtype/meta and meta/*: what tracers are told of a call's results must be what the real kernel returns.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/forms.h"
#include "checker/judge/findings.h"
#include "checker/run/execute.h"
#include "checker/run/inference.h"
#include "checker/run/placement.h"
#include "checker/variants/sweep.h"
#include "checker/variants/values.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using Answer = Inference::Answer;
using In = Discrepancy::In;

constexpr std::string_view kPythonIsInvisible =
    "the native program cannot see Meta or fake kernels that are registered from Python; `python -m opvet` "
    "can";

Rule rule_for(In in) {
  return in == In::Dtype ? Rule::DtypeMeta : in == In::Strides ? Rule::MetaStrides : Rule::MetaShape;
}

std::string_view source_of(const Inference& inference, const OperatorInfo& info) {
  if (inference.by_fake) return "fake tensors infer";
  return info.has_kernel("Meta") ? "its Meta kernel infers" : "Meta tensors infer";
}

bool returns_tensors(const Subject& subject) {
  return !subject.handle || std::ranges::any_of(subject.info.returns, [](const Parameter& result) {
    return result.type.kind == TypeKind::Tensor;
  });
}

/// Autocast leaves Meta tensors alone. That is also what tracing sees if the operator has no autocast kernel
/// and isn't traced through, although the operators that its real kernel calls are cast.
bool is_traced_without_casts(const Subject& subject) {
  return subject.handle && !subject.info.has_kernel("AutocastCPU") && !subject.info.is_composite();
}

/// Meta tensors cannot say that a size is unknown, so theirs is only a guess.
void forget_sizes(ResultForms& results) {
  for (auto& forms : results) {
    for (TensorForm& form : forms) {
      if (form.sizes) std::ranges::fill(*form.sizes, kDependsOnData);
      form.strides.reset();
    }
  }
}

class MetaCheck {
 public:
  MetaCheck(const Trial& trial, Findings& findings)
      : trial_(trial), findings_(findings), sweep_(sweep_of(trial)) {}

  /// The real kernel cannot run here, and the call's author says that it would take the call.
  void run_unexecuted() {
    Inference inference = infer(trial_);
    if (inference.answer == Answer::DataDependent) inference = infer_by_fake(trial_).value_or(inference);
    if (!inference.inferred()) return not_inferred(sweep_.written(), inference);
    findings_.compared();
    findings_.remark("its Meta or fake kernel ran, and no real result was there to compare with");
  }

  void run() {
    const Inference inference = infer(trial_);
    judge(sweep_.written(), inference);
    const bool has_kernel = inference.inferred() || inference.answer == Answer::Rejected;
    if (has_kernel && trial_.settings().variants && trial_.accepted()) judge_variants();
  }

 private:
  void judge_variants() {
    for (const Case* one : sweep_.cases()) {
      if (one != &sweep_.written() && (one->accepted || could_show_acceptance(*one)))
        judge(*one, infer(*one->trial));
    }
    if (trial_.wants(Rule::DtypeMeta) && is_traced_without_casts(trial_.subject())) {
      for (const AutocastPair& pair : sweep_.autocast_pairs()) {
        if (pair.changes_dtypes() && pair.cast != &sweep_.written())
          judge(*pair.cast, infer(*pair.cast->trial));
      }
    }
    std::vector<Value> values = with_permuted_strides(trial_);
    if (values == trial_.values()) return;
    const Case* permuted = sweep_.extra(Change::None, std::move(values), trial_.call().context);
    if (permuted != nullptr && permuted->accepted) judge(*permuted, infer(*permuted->trial));
  }

  /// Meta speaks for every device, so a dtype that CPU has no kernel for is not its mistake. A mix is.
  bool could_show_acceptance(const Case& rejected) const {
    return trial_.wants(Rule::MetaAccepts) && !accepts_too_much_ && rejected.change == Change::Mixed &&
           !is_about(rejected.trial->rejection(), Topic::Unsupported);
  }

  void judge(const Case& one, Inference inference) {
    if (!one.accepted) {
      if (&one == &sweep_.written()) findings_.skipped("the call was rejected");
      if (inference.inferred()) accepted_on_meta(one, inference);
    } else if (inference.inferred()) {
      compare(one, std::move(inference));
    } else {
      not_inferred(one, inference);
    }
  }

  void accepted_on_meta(const Case& one, const Inference& inference) {
    findings_.add_row(one.row()).inferred["meta"] = dtype_words(inference.forms);
    const Variant harmless = vary(*one.trial, with_harmless_data(one.trial->values()));
    if (!harmless || harmless->accepted()) return;  // Only values were at fault, and Meta has none.
    accepts_too_much_ = true;
    findings_.fault(*one.trial, {.rule = Rule::MetaAccepts,
                                 .concerns = "accepted on Meta",
                                 .text = "rejects a call that is accepted on Meta tensors: " +
                                         one.trial->rejection().message,
                                 .combination = one.line("accepted on Meta")});
  }

  std::vector<Discrepancy> faults_of(const Case& one, const Inference& inference) const {
    ResultForms claimed = inference.forms;
    if (is_tagged_data_dependent(trial_.info()) && !inference.by_fake) forget_sizes(claimed);
    return discrepancies(one.real, claimed);
  }

  void compare(const Case& one, Inference inference) {
    findings_.compared();
    std::vector<Discrepancy> faults = faults_of(one, inference);
    if (!faults.empty() && !inference.by_fake) {
      // Kernels that answer differently for each device take a Meta tensor for a CUDA one.
      if (auto fake = infer_by_fake(*one.trial); fake && fake->inferred() && fake->forms != inference.forms) {
        inference = std::move(*fake);
        faults = faults_of(one, inference);
      }
    }
    findings_.add_row(one.row()).inferred["meta"] = dtype_words(inference.forms);
    const bool unconfirmed = trial_.info().is_composite() && !trial_.settings().in_python;
    for (const Discrepancy& found : faults) {
      const std::string text = found.sentence(source_of(inference, trial_.info()));
      Sighting& sighting = findings_.fault(
          *one.trial,
          {.rule = rule_for(found.in),
           .concerns = found.concerns,
           .text = text + (one.combination.autocast ? " (under autocast)" : ""),
           .combination = one.line(found.brief("inferred")),
           .doubt = unconfirmed
                        ? "tracers run a composite on fake CPU tensors, which only `python -m opvet` has"
                        : ""});
      sighting.cause_is_known = trial_.info().has_kernel("Meta");
    }
  }

  void not_inferred(const Case& one, const Inference& inference) {
    const OperatorInfo& info = trial_.info();
    const Raised& raised = inference.raised;
    if (std::string why = why_not_here(trial_, raised); !why.empty())
      return findings_.skipped(std::move(why));
    const bool rejected = inference.answer == Answer::Rejected;
    const bool is_its_kernel = info.has_kernel("Meta") && inference.answer != Answer::Missing;
    const bool excused = is_on_purpose(raised, info) || (!rejected && is_tagged_data_dependent(info));
    if (!excused && (is_its_kernel || (rejected && is_about(raised, Topic::Bug)))) {
      const std::string text = fmt::format("{}, but its Meta or fake kernel {}: {}",
                                           trial_.accepted() ? "accepts the call" : "should accept the call",
                                           rejected ? "raises" : "reads a value", raised.message);
      findings_
          .fault(*one.trial, {.rule = Rule::MetaRaises, .text = text, .combination = one.line("raises")},
                 raised)
          .cause_is_known = is_its_kernel;
      findings_.skipped("its Meta or fake kernel raises: " + raised.message);
    } else if (rejected) {
      findings_.fault(*one.trial,
                      {.rule = Rule::MetaAccepts,
                       .concerns = "rejected on Meta",
                       .text = "accepts a call that is rejected on Meta tensors: " + raised.message,
                       .combination = one.line("rejected on Meta")});
      findings_.skipped("Meta tensors are rejected: " + raised.message);
    } else if (inference.answer == Answer::DataDependent ||
               (inference.answer == Answer::ReadsMemory && trial_.subject().is_traced_through())) {
      findings_.not_applicable("it needs its arguments' values");
    } else if (&one == &sweep_.written()) {
      without_kernel(inference);
    }
  }

  void without_kernel(const Inference& inference) {
    const bool inner = !inference.lacking.empty() && inference.lacking != trial_.info().name;
    const bool native = !trial_.settings().in_python;
    std::string text = inner ? fmt::format("calls {}, which has no Meta or fake kernel", inference.lacking)
                             : "has no Meta or fake kernel";
    if (native) text += " in C++";
    if (inference.answer == Answer::ReadsMemory) text += ", and its kernel for every device reads memory";
    findings_.skipped("it " + text);
    if (native) findings_.note_on_run(kPythonIsInvisible);
    // PyTorch registers hundreds of its Meta kernels from Python.
    const OperatorInfo* lacking = inner ? find_operator(inference.lacking) : &trial_.info();
    if (native && lacking != nullptr && is_pytorchs(*lacking)) return;
    Sighting& sighting = findings_.fault(trial_, {.rule = Rule::MetaMissing, .text = text});
    sighting.cause_is_known = true;
    if (inner) sighting.finding.cause = inference.lacking;
  }

  const Trial& trial_;
  Findings& findings_;
  Sweep& sweep_;
  bool accepts_too_much_ = false;
};

}  // namespace

void check_meta(const Trial& trial, Findings& findings) {
  if (!returns_tensors(trial.subject())) return findings.not_applicable("it returns no tensor");
  if (!can_change_device(trial)) return findings.not_applicable("it takes neither a tensor nor a device");
  if (!can_infer(trial))
    return findings.skipped("only dense, unquantized arguments are made into Meta tensors");
  if (trial.call().context.autocast && !is_traced_without_casts(trial.subject()))
    return findings.skipped("autocast does not apply to Meta tensors");
  if (!trial.accepted() && !trial.wants(Rule::MetaAccepts)) return findings.skipped("the call was rejected");
  MetaCheck(trial, findings).run();
}

void check_meta_unexecuted(const Trial& trial, Findings& findings) {
  if (!returns_tensors(trial.subject())) return findings.not_applicable("it returns no tensor");
  if (!trial.subject().handle || !can_infer(trial))
    return findings.skipped("it has no fake kernel to run alone");
  MetaCheck(trial, findings).run_unexecuted();
}

}  // namespace opvet
