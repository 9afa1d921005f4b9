// dtype/autocast and dtype/autocast-input: switching on CPU autocast must not break a model that worked.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/retype.h"
#include "checker/variants/sweep.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using c10::ScalarType;

Dtype lower_of(const AutocastPair& pair) { return pair.cast->combination.autocast.value_or(Dtype::BFloat16); }

/// The first floating result's dtype, a complex one counting as its real type; Undefined if there is none.
ScalarType precision_of(const Case& one) {
  for (const auto& forms : one.real) {
    for (const TensorForm& form : forms) {
      if (c10::isFloatingType(form.dtype) || c10::isComplexType(form.dtype))
        return c10::toRealValueType(form.dtype);
    }
  }
  return ScalarType::Undefined;
}

/// Which of PyTorch's policies the pairs show; nothing if they are too few to tell.
std::optional<std::string> observed_policy(const std::vector<AutocastPair>& pairs, Dtype lower,
                                           const OperatorInfo& info) {
  bool saw_lower_inputs = false;
  bool widens = false;
  for (const AutocastPair& pair : pairs) {
    if (lower_of(pair) != lower || !pair.cast->accepted) continue;
    bool has_lower = false;
    bool has_single = false;
    for (const DtypeTerm& term : pair.cast->combination.terms) {
      has_lower = has_lower || (term.is_tensor() && term.dtype == lower);
      has_single = has_single || (term.is_tensor() && term.dtype == Dtype::Float32);
    }
    const ScalarType cast = precision_of(*pair.cast);
    const bool changed = cast != precision_of(*pair.plain);
    if (has_single && changed && cast == to_torch(lower)) return "lower precision";
    if (has_lower && !has_single && changed && cast == ScalarType::Float) return "float32";
    saw_lower_inputs = saw_lower_inputs || (has_lower && !has_single);
    // Where plain promotion widens too, only a kernel shows that it is a policy.
    widens = widens || (has_lower && has_single && cast == ScalarType::Float &&
                        (changed || info.has_kernel("AutocastCPU")));
  }
  if (!saw_lower_inputs) return std::nullopt;
  return widens ? "widest" : "none";
}

/// Autocast may change only floating and complex results.
bool is_fair_cast(ScalarType plain, ScalarType cast) {
  return plain == cast || plain == ScalarType::Undefined || cast == ScalarType::Undefined ||
         c10::isFloatingType(plain) || (c10::isComplexType(plain) && c10::isComplexType(cast));
}

void check_results(const AutocastPair& pair, Findings& findings) {
  const ResultForms& plain = pair.plain->real;
  const ResultForms& cast = pair.cast->real;
  for (std::size_t output = 0; output < std::min(plain.size(), cast.size()); ++output) {
    const auto [before, after] = std::ranges::mismatch(plain[output], cast[output], is_fair_cast,
                                                       &TensorForm::dtype, &TensorForm::dtype);
    if (before == plain[output].end() || after == cast[output].end()) continue;
    const std::string concerns = fmt::format("output {}", output);
    findings.fault(
        *pair.cast->trial,
        {.rule = Rule::DtypeAutocast,
         .concerns = concerns,
         .text = fmt::format("returns {} as {}, but {} under {} autocast", before->dtype_word(), concerns,
                             after->dtype_word(), name_of(lower_of(pair))),
         .symptom = Symptom::Metadata,
         .combination = pair.cast->line(before->dtype_word() + " becomes " + after->dtype_word())});
  }
}

/// What forward saved under autocast may have other dtypes than its results show.
void check_derivatives(const Trial& cast, const Trial& base, Findings& findings) {
  const Derivatives analysis = derivatives_like(cast, base);
  if (analysis.state() == Derivatives::State::Raises)
    return report_failure(cast, analysis, {.slots = analysis.slots()}, *analysis.raised(), findings);
  if (!analysis.runs() || !is_thorough(base) || !can_have_tangents(cast, analysis.slots())) return;
  const Pass pass{.forward = true, .slots = analysis.slots()};
  if (const auto raised = analysis.failure_of(cast, pass))
    report_failure(cast, analysis, pass, *raised, findings);
}

void check_input(const Case& rejected, Dtype lower, Findings& findings) {
  const Trial& trial = *rejected.trial;
  if (!trial.wants(Rule::DtypeAutocastInput) || trial.info().is_aten()) return;
  const Slot* first = first_floating_input(trial);
  if (first == nullptr || tensor_at(trial.values(), *first).dtype != lower) return;
  std::vector<Value> values = trial.values();
  retype(tensor_at(values, *first), Dtype::Float32);
  const Variant single = vary(trial, std::move(values));
  if (!single || !single->accepted()) return;
  const std::string& name = trial.info().arguments[first->argument].name;
  const std::string text =
      fmt::format("rejects {} as {} under autocast, where an earlier operator would hand it that: {}",
                  name_of(lower), name, trial.rejection().message);
  findings
      .fault(trial, {.rule = Rule::DtypeAutocastInput,
                     .concerns = name,
                     .text = text,
                     .combination = rejected.line("rejected")})
      .cause_is_known = true;
}

void check_pair(const AutocastPair& pair, const Trial& base, Findings& findings) {
  const Case& cast = *pair.cast;
  if (pair.plain->accepted != cast.accepted || pair.changes_dtypes()) findings.add_row(cast.row());
  if (pair.plain->accepted || cast.accepted) findings.compared();
  if (!cast.accepted) check_input(cast, lower_of(pair), findings);
  if (!base.wants(Rule::DtypeAutocast)) return;
  if (cast.accepted) {
    check_results(pair, findings);
    check_derivatives(*cast.trial, base, findings);
  } else if (pair.plain->accepted) {
    const Raised& raised = cast.trial->rejection();
    const std::string text =
        fmt::format("works, but raises under {} autocast: {}", name_of(lower_of(pair)), raised.message);
    findings.fault(*cast.trial,
                   {.rule = Rule::DtypeAutocast, .text = text, .combination = cast.line("raises")}, raised);
  }
}

}  // namespace

void check_autocast(const Trial& trial, Findings& findings) {
  if (trial.slots().empty()) return findings.not_applicable("it takes no tensor");
  const std::vector<AutocastPair>& pairs = sweep_of(trial).autocast_pairs();
  for (const AutocastPair& pair : pairs) check_pair(pair, trial, findings);
  if (!findings.has_compared()) findings.skipped("the call was rejected");
  for (const Dtype lower : {Dtype::BFloat16, Dtype::Float16}) {
    if (auto policy = observed_policy(pairs, lower, trial.info()))
      findings.dtypes().autocast[std::string(name_of(lower))] = std::move(*policy);
  }
}

}  // namespace opvet
