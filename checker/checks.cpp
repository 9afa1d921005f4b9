#include "checker/checks.h"

#include <algorithm>
#include <vector>

#include "checker/compliance/compliance.h"
#include "checker/dtype/checks.h"
#include "checker/reference/reference_checks.h"

namespace opvet {
namespace {

bool is_wanted(const Check& check, const Settings& settings) {
  return !(check.rules & settings.rules).empty() && (check.enabled == nullptr || check.enabled(settings));
}

/// The runner reports crashes and hangs in any check. With only those rules selected, surviving the plain run
/// is all that there is to check.
Outcome check_survival(const Trial& /*trial*/, OperatorResult& /*result*/) { return Outcome::pass(1); }

bool only_runtime_selected(const Settings& settings) {
  return (settings.rules - RuleSet::parse({"runtime"})).empty();
}

}  // namespace

std::span<const Check> all_checks() {
  // Of two checks that show one fault on one call, the earlier explains it.
  static const std::vector<Check> kChecks = {
      {"forward", RuleSet::parse({"composite"}), check_forward},
      {"mode", RuleSet::parse({"composite"}), check_mode},
      {"backward", RuleSet::parse({"composite"}), check_backward},
      {"forward-ad", RuleSet::parse({"composite"}), check_forward_ad},
      {"double-backward", RuleSet::parse({"composite"}), check_double_backward},
      {.name = "meta",
       .rules = RuleSet::parse({"dtype/meta", "meta"}),
       .run = check_meta,
       .takes_rejected = true},
      {.name = "declared",
       .rules = {Rule::DtypeDeclared, Rule::MetaShape},
       .run = check_declared,
       .conclude = name_declared_rules},
      {.name = "promotion",
       .rules = {Rule::DtypePromotion},
       .run = check_promotion,
       .conclude = name_observed_rules},
      {.name = "overloads", .rules = {Rule::DtypePromotion}, .run = check_overloads, .takes_rejected = true},
      {.name = "autocast",
       .rules = {Rule::DtypeAutocast, Rule::DtypeAutocastInput},
       .run = check_autocast,
       .takes_rejected = true},
      {"grad-dtype", {Rule::DtypeGrad}, check_grad_dtype},
      {.name = "backend",
       .rules = {Rule::DtypeBackend, Rule::BackendResult},
       .run = check_backend,
       .enabled = has_backend_under_test},
      {"autograd", {Rule::AutogradMissing, Rule::AutogradRaises, Rule::AutogradNoTangent}, check_autograd},
      {"gradient", {Rule::AutogradWrong}, check_gradient},
      {"schema", RuleSet::parse({"schema"}), check_schema},
      {"layout", {Rule::LayoutStrided}, check_layout},
      {"uninitialized", {Rule::LayoutUninitialized}, check_uninitialized},
      {.name = "runtime",
       .rules = RuleSet::parse({"runtime"}),
       .run = check_survival,
       .enabled = only_runtime_selected},
  };
  return kChecks;
}

std::vector<const Check*> selected_checks(const Settings& settings) {
  std::vector<const Check*> selected;
  for (const Check& check : all_checks()) {
    if (is_wanted(check, settings)) selected.push_back(&check);
  }
  return selected;
}

}  // namespace opvet
