// dtype/promotion between overloads. Functionalization swaps one form for another, so the in-place and `out=`
// forms must take a destination of the dtype that the functional form returns, and none that cannot hold it.
#include <ATen/ops/empty.h>
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/judge/findings.h"
#include "checker/run/execute.h"
#include "checker/variants/sweep.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using c10::ScalarType;
using Types = std::vector<ScalarType>;

bool is_tensor(const Parameter& parameter) {
  return parameter.type.kind == TypeKind::Tensor && !parameter.type.list;
}
bool writes(const OperatorInfo& info) { return std::ranges::any_of(info.arguments, &Parameter::written); }

/// Whether `writing` is `functional` in place, or with one `out` argument for each result.
bool is_form_of(const OperatorInfo& writing, const OperatorInfo& functional) {
  const std::size_t inputs = functional.arguments.size();
  if (writes(functional) || functional.returns.empty() ||
      !std::ranges::all_of(functional.returns, is_tensor) || inputs == 0 ||
      writing.arguments.size() < inputs) {
    return false;
  }
  const bool in_place = writing.arguments.size() == inputs;
  if (in_place ? functional.returns.size() != 1
               : writing.arguments.size() != inputs + functional.returns.size()) {
    return false;
  }
  for (std::size_t i = 0; i < writing.arguments.size(); ++i) {
    const Parameter& own = writing.arguments[i];
    if (in_place ? i == 0 : i >= inputs) {
      if (!own.written || !is_tensor(own)) return false;
    } else if (own.written || own.type.text != functional.arguments[i].type.text) {
      return false;
    }
  }
  return is_tensor(functional.arguments[0]) || !in_place;
}

/// The writing forms of a functional operator, or the functional form of a writing one.
std::vector<const OperatorInfo*> other_forms(const OperatorInfo& info) {
  std::string base(info.base_name());
  std::vector<std::string> names = overloads_of(base);
  for (const std::string_view suffix : {"_", "_out"}) {
    const bool has_suffix = base.ends_with(suffix);
    for (std::string& name : overloads_of(has_suffix ? base.substr(0, base.size() - suffix.size())
                                                     : fmt::format("{}{}", base, suffix))) {
      names.push_back(std::move(name));
    }
  }
  std::vector<const OperatorInfo*> forms;
  for (const std::string& name : names) {
    const OperatorInfo* other = find_operator(name);
    if (other != nullptr && other->runs_on_cpu() && (is_form_of(*other, info) || is_form_of(info, *other))) {
      forms.push_back(other);
    }
  }
  return forms;
}

class OverloadsCheck {
 public:
  OverloadsCheck(const OperatorInfo& other, Findings& findings)
      : subject_(operator_subject(other)), other_(other), findings_(findings) {}

  std::int64_t compared() const { return compared_; }

  /// The case is of the functional form.
  void try_writing_form(const Case& one) {
    const Trial& trial = *one.trial;
    const std::size_t inputs = trial.values().size();
    Types returned;
    for (const auto& forms : one.real)
      returned.push_back(forms.empty() ? ScalarType::Undefined : forms[0].dtype);
    const auto* first = trial.values()[0].get_if<TensorValue>();
    const auto has_no_plain_out = [](ScalarType type) {
      return type == ScalarType::Undefined || c10::isQIntType(type);
    };
    if (first == nullptr || std::ranges::any_of(returned, has_no_plain_out) ||
        c10::isQIntType(to_torch(first->dtype)))
      return;

    Types narrow = returned;
    narrow[0] = to_torch(first->dtype);
    if (other_.arguments.size() == inputs) {
      const bool has_room = one.real[0][0].sizes == first->shape && !first->strides && first->storage.empty();
      if (has_room) judge(one, returned, narrow, run_form(trial, inputs).failure());
      return;
    }
    judge(one, returned, returned, run_form(trial, inputs, returned).failure());
    if (!c10::canCast(returned[0], narrow[0]))
      judge(one, returned, narrow, run_form(trial, inputs, narrow).failure());
  }

  /// The case is of a writing form.
  void try_functional_form(const Case& one) {
    const Trial& trial = *one.trial;
    Types destinations;
    for (const Slot& slot : trial.slots()) {
      if (slot.written) destinations.push_back(to_torch(tensor_at(trial.values(), slot).dtype));
    }
    const Attempt<Outputs> functional = run_form(trial, other_.arguments.size());
    if (!functional || functional->tensors.size() != destinations.size() ||
        !std::ranges::all_of(functional->tensors, &at::Tensor::defined)) {
      return;
    }
    Types returned;
    for (const at::Tensor& result : functional->tensors) returned.push_back(result.scalar_type());
    judge(one, returned, destinations, trial.plain().failure());
  }

 private:
  /// Runs the other form on the trial's first `inputs` arguments, and an empty `out` of each of `outs`.
  Attempt<Outputs> run_form(const Trial& trial, std::size_t inputs, const Types& outs = {}) const {
    Target target{.subject = &subject_, .inputs = inputs};
    for (const ScalarType out : outs) target.outs.push_back(at::empty({0}, out));
    return execute(trial, trial.arguments().fresh(), target);
  }

  void judge(const Case& one, const Types& returned, const Types& destinations,
             const std::optional<Raised>& error) {
    ++compared_;
    const bool own_writes = writes(one.trial->info());
    const auto disagree = [&](std::size_t result, const std::string& deed) {
      const std::string returns = "returns " + dtype_name(returned[result]);
      const std::string brief =
          fmt::format("real {}, destination {} {}", dtype_name(returned[result]),
                      dtype_name(destinations[result]), error ? "rejected" : "accepted");
      const Fault fault{.rule = Rule::DtypePromotion,
                        .concerns = other_.name,
                        .text = fmt::format("{}, but {} {}", own_writes ? deed : returns, other_.name,
                                            own_writes ? returns : deed),
                        .combination = one.line(brief)};
      findings_.fault(*one.trial, fault).cause_is_known = true;
    };
    if (error) {
      if (destinations == returned && is_about(*error, Topic::Dtypes) &&
          !is_about(*error, Topic::Unsupported))
        disagree(0, fmt::format("refuses to write {} ({})", dtype_name(returned[0]), error->message));
      return;
    }
    for (std::size_t i = 0; i < returned.size(); ++i) {
      if (c10::canCast(returned[i], destinations[i])) continue;
      disagree(i, fmt::format("writes its result into {}", dtype_name(destinations[i])));
      return;
    }
  }

  Subject subject_;
  const OperatorInfo& other_;
  Findings& findings_;
  std::int64_t compared_ = 0;
};

}  // namespace

void check_overloads(const Trial& trial, Findings& findings) {
  if (trial.call().context.autocast)
    return findings.not_applicable("autocast applies to functional forms only");
  const auto forms = trial.subject().handle ? other_forms(trial.info()) : std::vector<const OperatorInfo*>{};
  if (forms.empty()) return findings.not_applicable("it has no functional, in-place or out= counterpart");
  findings.not_applicable("no call suited both forms");
  for (const OperatorInfo* other : forms) {
    OverloadsCheck check(*other, findings);
    for (const Case* one : sweep_of(trial).cases()) {
      if (writes(trial.info())) {
        check.try_functional_form(*one);
      } else if (one->accepted) {
        check.try_writing_form(*one);
      }
    }
    // Agreeing on a rejection says nothing for the operator.
    if (trial.accepted()) findings.compared(check.compared());
  }
}

}  // namespace opvet
