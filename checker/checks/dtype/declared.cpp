// dtype/declared, and meta/shape for declared shapes: results must be what the operator's claims say.
#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/dtype/dtype_rule.h"
#include "checker/compare/forms.h"
#include "checker/judge/findings.h"
#include "checker/run/inference.h"
#include "checker/run/placement.h"
#include "checker/variants/sweep.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// Where a list comes out and lists of its length go in, each element follows from its own counterparts.
Combination for_element(const Case& one, std::size_t element, std::size_t length) {
  Combination narrowed = one.combination;
  std::erase_if(narrowed.terms, [&](const DtypeTerm& term) {
    if (term.element < 0 || std::cmp_equal(term.element, element)) return false;
    const auto index = one.trial->info().argument_index(term.argument);
    return index && std::get<List>(one.trial->values()[*index]).size() == length;
  });
  return narrowed;
}

/// The real forms, overwritten with whatever is declared of them.
struct Declared {
  ResultForms forms;
  bool has_dtype = false;
  bool has_shape = false;
};

Declared declared_for(const Case& one) {
  const Trial& trial = *one.trial;
  const auto& outputs = trial.subject().claims.outputs;
  const auto& returns = trial.info().returns;
  Declared declared{one.real};
  for (std::size_t result = 0; result < std::min(outputs.size(), one.real.size()); ++result) {
    const OutputClaims& claims = outputs[result];
    // A written argument keeps its dtype, whatever the rule of the computation.
    const bool follows_rule =
        trial.wants(Rule::DtypeDeclared) && (result >= returns.size() || !returns[result].written);
    const auto shape =
        claims.shape && trial.wants(Rule::MetaShape) ? claims.shape(trial.values()) : std::nullopt;
    auto& forms = declared.forms[result];
    for (std::size_t i = 0; i < forms.size(); ++i) {
      if (forms[i].dtype == c10::ScalarType::Undefined) continue;
      forms[i].sizes = shape;
      declared.has_shape = declared.has_shape || shape.has_value();
      if (!claims.dtype || !follows_rule) continue;
      if (const auto dtype = apply_rule(*claims.dtype, trial.info(), for_element(one, i, forms.size()))) {
        forms[i].dtype = to_torch(*dtype);
        declared.has_dtype = true;
      }
    }
  }
  return declared;
}

void compare(const Case& one, Findings& findings, std::string_view by = {}) {
  const Declared declared = declared_for(one);
  if (declared.has_dtype || declared.has_shape) findings.compared();
  if (declared.has_dtype) findings.add_row(one.row()).inferred["declared"] = dtype_words(declared.forms);
  for (const Discrepancy& found : discrepancies(one.real, declared.forms)) {
    const bool of_dtype = found.in == Discrepancy::In::Dtype;
    const std::string text = found.sentence(of_dtype ? "its declared rule gives" : "its declaration gives");
    findings
        .fault(*one.trial, {.rule = of_dtype ? Rule::DtypeDeclared : Rule::MetaShape,
                            .concerns = found.concerns,
                            .text = text + std::string(one.combination.autocast ? " (under autocast)" : by),
                            .combination = one.line(found.brief("declared"))})
        .cause_is_known = true;
  }
}

/// An autocast kernel is its author's word that the dtypes change, and ATen's composites count on those of
/// the operators they call. Anywhere else a change is an accident, which the rule's users won't expect.
bool casts_by_design(const OperatorInfo& info) {
  return info.has_kernel("AutocastCPU") || (info.is_aten() && info.is_composite());
}

bool declares_something(const Trial& trial, Findings& findings) {
  const bool declares = std::ranges::any_of(trial.subject().claims.outputs, [&](const OutputClaims& output) {
    return (output.dtype && trial.wants(Rule::DtypeDeclared)) ||
           (output.shape && trial.wants(Rule::MetaShape));
  });
  if (!declares) findings.not_applicable("nothing is declared of its outputs");
  return declares;
}

}  // namespace

void check_declared(const Trial& trial, Findings& findings) {
  if (!declares_something(trial, findings)) return;
  if (trial.call().context.autocast && casts_by_design(trial.info())) {
    return findings.not_applicable("its autocast policy overrides the declared rule");
  }
  Sweep& sweep = sweep_of(trial);
  for (const Case* one : sweep.cases()) {
    if (one->accepted) compare(*one, findings);
  }
  if (trial.settings().variants && trial.wants(Rule::DtypeDeclared) && !casts_by_design(trial.info())) {
    for (const AutocastPair& pair : sweep.autocast_pairs()) {
      if (pair.changes_dtypes() && pair.cast != &sweep.written()) compare(*pair.cast, findings);
    }
  }
  if (!findings.has_compared()) findings.skipped("the declarations don't cover this call");
}

void check_declared_unexecuted(const Trial& trial, Findings& findings) {
  if (!declares_something(trial, findings)) return;
  const std::shared_ptr<const Trial> inferred = without_its_kernel(trial);
  if (!can_infer(trial) || !inferred->accepted()) return findings.skipped("it does not run on Meta tensors");
  for (const Case* one : sweep_of(*inferred).cases()) {
    // A fake kernel takes dtypes that the real one would turn down.
    if (one->accepted && one->change <= Change::Uniform && !has_any(one->trial->changes(), kUnusualChanges))
      compare(*one, findings, " (by its fake kernel)");
  }
  findings.dtypes() = {};
  findings.remark("only its fake kernel was compared");
}

void name_declared_rules(const OperatorInfo& /*info*/, const Claims& claims, DtypeTable& table) {
  auto& rules = table.rules;
  for (std::size_t output = 0; output < claims.outputs.size(); ++output) {
    const auto& rule = claims.outputs[output].dtype;
    if (!rule) continue;
    if (rules.size() <= output) rules.resize(output + 1);
    rules[output] = describe(*rule) + " (declared)";
  }
}

}  // namespace opvet
