#include "checker/recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "checker/compare/numbers.h"
#include "checker/derivatives/derivatives.h"
#include "checker/run/forms.h"
#include "model/text.h"

namespace opvet {
namespace {

void note_results(const Trial& trial, Recipe& recipe) {
  if (!trial.accepted()) return;
  for (const at::Tensor& result : trial.expected().tensors) {
    if (!is_readable(result)) continue;
    recipe.forms.push_back(
        fmt::format("{}[{}]", TensorForm{result.scalar_type()}.dtype_word(), fmt::join(result.sizes(), ",")));
    double sum = 0;
    for (const double number : to_numbers(result)) sum += std::isfinite(number) ? std::abs(number) : 0;
    recipe.sums.push_back(std::isfinite(sum) ? sum : 0);
  }
}

}  // namespace

void complete_recipe(const Trial& checked, Finding& finding) {
  Recipe& recipe = finding.recipe;
  if (finding.check == "declared" || finding.rule == Rule::DtypePromotion ||
      finding.rule == Rule::ValuesChanged)
    note_results(Trial(checked.subject(), finding.call, checked.settings(), checked.monitor()), recipe);
  const bool is_derivative = finding.part == CodePart::Backward || finding.part == CodePart::ForwardFormula;
  if (!is_derivative || !name_of(finding.rule).starts_with("composite/")) return;
  const Derivatives& analysis = derivatives(checked);
  for (const std::size_t slot :
       finding.part == CodePart::Backward ? analysis.slots() : analysis.tangent_slots()) {
    if (!has(recipe.differentiated, checked.argument_name(slot)))
      recipe.differentiated.push_back(checked.argument_name(slot));
  }
}

}  // namespace opvet
