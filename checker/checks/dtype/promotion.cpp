// dtype/promotion: a pointwise operator should promote as PyTorch's do, because compilers assume that it
// does.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/dtype/dtype_rule.h"
#include "checker/judge/findings.h"
#include "checker/variants/sweep.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// The dtypes that PyTorch refuses to promote tell nothing about how an operator promotes.
bool is_promotable(const Combination& combination) {
  return !combination.autocast && std::ranges::none_of(combination.terms, [](const DtypeTerm& term) {
    const c10::ScalarType type = to_torch(term.dtype);
    return c10::isFloat8Type(type) || c10::isBarebonesUnsignedType(type) || c10::isQIntType(type);
  });
}

void check_output(std::size_t output, const OperatorInfo& info, Sweep& sweep, Findings& findings) {
  std::vector<const Case*> cases;
  std::vector<SeenResult> observations;
  for (const Case* one : sweep.cases()) {
    if (!one->accepted || one->real[output].size() != 1 || !is_promotable(one->combination)) continue;
    if (const auto dtype = from_torch(one->real[output][0].dtype)) {
      cases.push_back(one);
      observations.push_back({one->combination, *dtype});
    }
  }
  findings.compared(std::ssize(cases));
  if (fits_a_promotion_kind(info, observations)) return;

  const std::string concerns = fmt::format("output {}", output);
  const auto fits_alone = [&](const SeenResult& one) { return fits_a_promotion_kind(info, {&one, 1}); };
  const bool only_together = std::ranges::all_of(observations, fits_alone);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (!only_together && fits_alone(observations[i])) continue;
    const std::string_view dtype = name_of(observations[i].result);
    const std::string text =
        only_together
            ? fmt::format("no one of PyTorch's promotion kinds gives {} in all of this call's variants",
                          concerns)
            : fmt::format("returns {} as {}, which none of PyTorch's promotion kinds gives", dtype, concerns);
    findings.fault(*cases[i]->trial, {.rule = Rule::DtypePromotion,
                                      .concerns = concerns,
                                      .text = "is pointwise, but " + text,
                                      .combination = cases[i]->line(fmt::format("real {}", dtype))});
  }
}

}  // namespace

void check_promotion(const Trial& trial, Findings& findings) {
  Sweep& sweep = sweep_of(trial);
  sweep.cases();  // The dtype table names a rule for every operator.
  const OperatorInfo& info = trial.info();
  if (!info.has_tag("pointwise")) return findings.not_applicable("it is not tagged pointwise");
  findings.not_applicable("its outputs' dtypes are declared, or are those of written arguments");
  const auto& claimed = trial.subject().claims.outputs;
  for (std::size_t output = 0; output < info.returns.size(); ++output) {
    const bool declared = output < claimed.size() && claimed[output].dtype;
    if (!info.returns[output].written && !declared) check_output(output, info, sweep, findings);
  }
}

void name_observed_rules(const OperatorInfo& info, const Claims& claims, DtypeTable& table) {
  std::vector<std::vector<SeenResult>> by_output;
  for (const DtypeRow& row : table.rows) {
    if (row.forward != Support::Yes || !is_promotable(row.combination)) continue;
    if (by_output.size() < row.real.size()) by_output.resize(row.real.size());
    for (std::size_t output = 0; output < row.real.size(); ++output) {
      if (const auto dtype = parse_dtype(row.real[output]))
        by_output[output].push_back({row.combination, *dtype});
    }
  }
  auto& rules = table.rules;
  if (rules.size() < by_output.size()) rules.resize(by_output.size());
  for (std::size_t output = 0; output < by_output.size(); ++output) {
    if (by_output[output].empty() || (output < claims.outputs.size() && claims.outputs[output].dtype))
      continue;
    if (output < info.returns.size() && info.returns[output].written) {
      rules[output] = "that of the written argument";
    } else {
      const auto rule = fitting_rule(info, by_output[output]);
      rules[output] = rule ? describe(*rule) : "no known rule";
    }
  }
}

}  // namespace opvet
