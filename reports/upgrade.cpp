#include "reports/upgrade.h"

#include "model/text.h"

namespace opvet {
namespace {

bool has_half_precision(const Call& call) {
  bool found = call.context.autocast.has_value();
  for_each_tensor_of(call, [&](const TensorValue& tensor) {
    found = found || (is_inexact(tensor.dtype) && size_of(tensor.dtype) < 4);
  });
  return found;
}

/// Those releases took an exception with such words for a refusal, and ran derivatives on few variants.
bool has_widened_to(const Finding& finding) {
  const bool raises = finding.symptom == Symptom::Raises;
  switch (finding.rule) {
    case Rule::AutogradRaises:
      return mentions(finding.message, {"support", "implemented", "not yet", "differentiable"});
    case Rule::AutogradWrong: return true;
    case Rule::BackendResult: return raises || finding.concerns.starts_with("gradient");
    case Rule::DtypeAutocast: return raises && !finding.concerns.empty();
    case Rule::DtypeGrad: return raises;
    case Rule::LayoutStrided: return raises || has_half_precision(finding.call);
    default: return false;
  }
}

}  // namespace

std::string_view why_new_since_upgrade(const Finding& finding, const BaselineEntry* entry, Severity deny) {
  static const RuleSet kNew = RuleSet::parse({"meta/raises", "runtime/rejects", "values", "autograd/second",
                                              "layout/bounds", "autograd/mutation", "schema/version",
                                              "schema/unused-write", "schema/overlap", "transform", "state"});
  if (kNew.has(finding.rule)) return "the rule is new";
  if (entry != nullptr) return "it used to be graded lower";
  if (has_any(finding.invented, kFarChanges)) return "larger sizes and special values are tried now";
  if (has_any(finding.invented, Invented::GuessedSize | Invented::Overlap | Invented::Reduced))
    return "such calls are tried now";
  if (has_widened_to(finding)) return "the rule has widened";
  if (finding.op.starts_with("aten::") && finding.invented != Invented::Nothing)
    return "more of ATen's calls are varied now";
  const bool fatal = finding.rule == Rule::RuntimeCrash || finding.rule == Rule::RuntimeTimeout;
  const bool was_a_warning =
      finding.rule == Rule::MetaStrides || (fatal && finding.call.origin == Origin::Guessed);
  return was_a_warning && deny == Severity::Error ? "such a finding used to be a warning" : "";
}

bool has_narrowed(Rule rule) {
  return !RuleSet{Rule::CompositeItem,  Rule::CompositeData,     Rule::CompositeResize, Rule::CompositeSet,
                  Rule::CompositeWrite, Rule::CompositeMetadata, Rule::DtypeMeta,       Rule::DtypeDeclared,
                  Rule::DtypeBackend,   Rule::MetaShape,         Rule::RuntimeCrash}
              .has(rule);
}

}  // namespace opvet
