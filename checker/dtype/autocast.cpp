// dtype/autocast and dtype/autocast-input: switching on CPU autocast must not break a model that worked.
#include <fmt/format.h>

#include <algorithm>

#include "checker/core/retype.h"
#include "checker/dtype/autocast_cause.h"
#include "checker/dtype/backward.h"
#include "checker/dtype/checks.h"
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
    for (const Operand& operand : pair.cast->combination.operands) {
      has_lower = has_lower || (operand.is_tensor() && operand.dtype == lower);
      has_single = has_single || (operand.is_tensor() && operand.dtype == Dtype::Float32);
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

class AutocastCheck {
 public:
  AutocastCheck(const Trial& trial, OperatorResult& result)
      : trial_(trial), result_(result), sweep_(trial.shared<Sweep>()) {}

  Outcome run() {
    std::int64_t compared = 0;
    for (const AutocastPair& pair : sweep_.autocast_pairs()) {
      const bool same = pair.plain->accepted == pair.cast->accepted &&
                        dtype_words(pair.plain->real) == dtype_words(pair.cast->real);
      if (!same) sweep_.add_row(result_, *pair.cast);
      if (pair.plain->accepted || pair.cast->accepted) ++compared;
      if (!pair.cast->accepted) check_input(*pair.cast, lower_of(pair));
      if (same || !pair.plain->accepted || !trial_.wants(Rule::DtypeAutocast)) continue;
      if (pair.cast->accepted) {
        check_results(pair);
        check_backward(pair);
      } else {
        const std::string& error = pair.cast->trial->rejection().message;
        blame(*pair.cast, "",
              fmt::format("works, but raises under {} autocast: {}", name_of(lower_of(pair)), error),
              "raises");
      }
    }
    for (const Dtype lower : {Dtype::BFloat16, Dtype::Float16}) {
      if (auto policy = observed_policy(sweep_.autocast_pairs(), lower, trial_.info())) {
        result_.dtypes.autocast[std::string(name_of(lower))] = std::move(*policy);
      }
    }
    // The operator's own fault outranks an inherited one with the same id.
    for (Finding& finding : inherited_.findings) add_finding(result_.findings, std::move(finding));
    return compared > 0 ? Outcome::pass(compared) : Outcome::unchecked("the call was rejected");
  }

 private:
  void blame(const Case& cast, const std::string& concerns, const std::string& text, std::string_view brief) {
    const auto cause = inherited_from(*cast.trial);
    Finding* finding = report(cause ? inherited_ : result_, cast, Rule::DtypeAutocast, concerns, text, brief);
    if (finding != nullptr && cause) mark_inherited(*finding, *cause);
  }

  void check_results(const AutocastPair& pair) {
    const ResultForms& plain = pair.plain->real;
    const ResultForms& cast = pair.cast->real;
    for (std::size_t output = 0; output < std::min(plain.size(), cast.size()); ++output) {
      for (std::size_t i = 0; i < std::min(plain[output].size(), cast[output].size()); ++i) {
        const ScalarType before = plain[output][i].dtype;
        const ScalarType after = cast[output][i].dtype;
        if (before == ScalarType::Undefined || after == ScalarType::Undefined || is_fair_cast(before, after))
          continue;
        const std::string concerns = fmt::format("output {}", output);
        blame(*pair.cast, concerns,
              fmt::format("returns {} as {}, but {} under {} autocast", dtype_name(before), concerns,
                          dtype_name(after), name_of(lower_of(pair))),
              fmt::format("{} becomes {}", dtype_name(before), dtype_name(after)));
        break;
      }
    }
  }

  /// A formula that saved float32 inputs now gets a low-precision gradient.
  void check_backward(const AutocastPair& pair) {
    const SlotNumbers slots = slots_to_differentiate(*pair.plain, sweep_);
    const Backward cast(*pair.cast->trial, slots);
    const Raised* error = cast.breakage();
    if (error == nullptr || !Backward(*pair.plain->trial, slots).worked()) return;
    report(result_, with_grad_marked(*pair.cast, slots, sweep_), Rule::DtypeAutocast, "backward",
           fmt::format("has a backward that works, but raises after a forward under {} autocast: {}",
                       name_of(lower_of(pair)), error->message),
           "backward raises");
  }

  void check_input(const Case& rejected, Dtype lower) {
    const Trial& trial = *rejected.trial;
    if (!trial.wants(Rule::DtypeAutocastInput) || trial.info().is_aten()) return;
    const Slot* first = first_floating_input(trial);
    if (first == nullptr || tensor_at(trial.values(), *first).dtype != lower) return;
    std::vector<Value> values = trial.values();
    retype(tensor_at(values, *first), Dtype::Float32);
    const Case* single = sweep_.extra(Change::Mixed, std::move(values), trial.call().context);
    if (single == nullptr || !single->accepted) return;
    const std::string& name = trial.info().arguments[first->argument].name;
    report(result_, rejected, Rule::DtypeAutocastInput, name,
           fmt::format("rejects {} as {} under autocast, where an earlier operator would hand it that: {}",
                       name_of(lower), name, trial.rejection().message),
           "rejected");
  }

  const Trial& trial_;
  OperatorResult& result_;
  Sweep& sweep_;
  OperatorResult inherited_;
};

}  // namespace

Outcome check_autocast(const Trial& trial, OperatorResult& result) {
  if (trial.slots().empty()) return Outcome::not_applicable("it takes no tensor");
  return AutocastCheck(trial, result).run();
}

}  // namespace opvet
