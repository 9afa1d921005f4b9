// dtype/promotion: a pointwise operator should promote as PyTorch's do, because compilers assume that it
// does.
#include <fmt/format.h>

#include <algorithm>

#include "checker/dtype/checks.h"
#include "checker/dtype/dtype_rule.h"
#include "checker/dtype/sweep.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// The dtypes that PyTorch refuses to promote tell nothing about how an operator promotes.
bool is_promotable(const Combination& combination) {
  return !combination.autocast && std::ranges::none_of(combination.operands, [](const Operand& operand) {
    const c10::ScalarType type = to_torch(operand.dtype);
    return c10::isFloat8Type(type) || c10::isBarebonesUnsignedType(type) || c10::isQIntType(type);
  });
}

/// The number of cases compared.
std::int64_t check_output(std::size_t output, const OperatorInfo& info, Sweep& sweep,
                          OperatorResult& result) {
  std::vector<const Case*> cases;
  std::vector<SeenResult> observations;
  for (const Case* one : sweep.cases()) {
    if (!one->accepted || one->real[output].size() != 1 || !is_promotable(one->combination)) continue;
    if (const auto dtype = from_torch(one->real[output][0].dtype)) {
      cases.push_back(one);
      observations.push_back({one->combination, *dtype});
    }
  }
  if (fits_a_promotion_kind(info, observations)) return std::ssize(cases);

  const std::string concerns = fmt::format("output {}", output);
  bool shown_alone = false;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (fits_a_promotion_kind(info, {&observations[i], 1})) continue;
    shown_alone = true;
    const std::string_view dtype = name_of(observations[i].result);
    report(result, *cases[i], Rule::DtypePromotion, concerns,
           fmt::format("is pointwise, but returns {} as {}, which none of PyTorch's promotion kinds gives",
                       dtype, concerns),
           fmt::format("real {}", dtype));
  }
  for (std::size_t i = 0; i < cases.size() && !shown_alone; ++i) {
    report(
        result, *cases[i], Rule::DtypePromotion, concerns,
        fmt::format(
            "is pointwise, but no one of PyTorch's promotion kinds gives {} in all of this call's variants",
            concerns),
        fmt::format("real {}", name_of(observations[i].result)));
  }
  return std::ssize(cases);
}

}  // namespace

Outcome check_promotion(const Trial& trial, OperatorResult& result) {
  auto& sweep = trial.shared<Sweep>();
  sweep.tabulate(result);
  const OperatorInfo& info = trial.info();
  if (!info.has_tag("pointwise")) return Outcome::not_applicable("it is not tagged pointwise");
  const auto& claimed = trial.subject().claims.outputs;
  std::int64_t compared = 0;
  for (std::size_t output = 0; output < info.returns.size(); ++output) {
    const bool declared = output < claimed.size() && claimed[output].dtype;
    if (!info.returns[output].written && !declared) compared += check_output(output, info, sweep, result);
  }
  return compared > 0
             ? Outcome::pass(compared)
             : Outcome::not_applicable("its outputs' dtypes are declared, or are those of written arguments");
}

void name_observed_rules(const OperatorInfo& info, const Claims& claims, OperatorResult& result) {
  std::vector<std::vector<SeenResult>> by_output;
  for (const DtypeRow& row : result.dtypes.rows) {
    if (row.forward != Support::Yes) continue;
    const Combination combination = from_terms(info, row.inputs);
    if (!is_promotable(combination)) continue;
    if (by_output.size() < row.real.size()) by_output.resize(row.real.size());
    for (std::size_t output = 0; output < row.real.size(); ++output) {
      if (const auto dtype = parse_dtype(row.real[output]))
        by_output[output].push_back({combination, *dtype});
    }
  }
  auto& rules = result.dtypes.rules;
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
