// dtype/grad: derivatives have their primal's dtype, and backward takes every mix of dtypes that forward
// takes.
#include <fmt/format.h>

#include <algorithm>

#include "checker/core/compare.h"
#include "checker/core/retype.h"
#include "checker/core/wording.h"
#include "checker/dtype/backward.h"
#include "checker/dtype/checks.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

/// The same call with one dtype throughout.
std::vector<Value> without_mix(const Trial& trial, Dtype dtype, Reaching reaching) {
  std::vector<Value> values = with_uniform_dtype(trial, dtype, reaching);
  for (std::size_t i = 0; i < values.size(); ++i) {
    for_each_tensor(values[i], [&](TensorValue& tensor) {
      if (is_inexact(tensor.dtype)) retype(tensor, dtype);
    });
    if (values[i].is<Dtype>()) values[i] = dtype;
    const auto* list = values[i].get_if<List>();
    const Value& number = list == nullptr || list->empty() ? values[i] : list->front();
    if (promotes_numbers(trial.info().arguments[i]) &&
        (number.is<bool>() || number.is<std::complex<double>>())) {
      retype_numbers(values[i], Dtype::Float64);
    }
  }
  return values;
}

/// Whether the tensors that `control` gave one dtype had several.
bool was_mixed(const Case& one, const Case& control, Dtype dtype) {
  std::optional<Dtype> seen;
  for (const Slot& slot : one.trial->slots()) {
    if (tensor_at(control.trial->values(), slot).dtype != dtype) continue;
    const Dtype own = tensor_at(one.trial->values(), slot).dtype;
    if (seen && *seen != own) return true;
    seen = own;
  }
  return false;
}

class GradDtypeCheck {
 public:
  GradDtypeCheck(const Trial& trial, OperatorResult& result)
      : result_(result), sweep_(trial.shared<Sweep>()) {}

  Outcome run() {
    for (const Case* one : sweep_.cases()) {
      if (!one->accepted) continue;
      slots_ = slots_to_differentiate(*one, sweep_);
      if (slots_.empty()) continue;
      if (has_backward_) check_backward(*one);
      if (has_tangents_) check_tangents(*one);
    }
    sweep_.tabulate(result_);
    for (Finding& finding : inherited_.findings) add_finding(result_.findings, std::move(finding));
    return compared_ > 0 ? Outcome::pass(compared_)
                         : Outcome::not_applicable("it gave no gradient and no tangent");
  }

 private:
  /// What is missing in single precision is missing in every dtype, and exceptions are slow.
  static bool speaks_for_all(const Case& one) {
    return one.change == Change::None &&
           std::ranges::all_of(one.combination.operands, [](const Operand& operand) {
             return operand.form == Operand::Form::Number || operand.dtype == Dtype::Float32 ||
                    !is_inexact(operand.dtype);
           });
  }

  void check_backward(const Case& one) {
    const Backward backward(*one.trial, slots_);
    const bool gave_some =
        std::ranges::any_of(backward.grads, [](const at::Tensor& grad) { return grad.defined(); });
    if (backward.raised || gave_some)
      sweep_.add_row(result_, one).backward = gave_some ? Support::Yes : Support::No;
    if (const Raised* error = backward.breakage()) blame_dtypes(one, error->message);
    if (!gave_some) {
      if (speaks_for_all(one)) has_backward_ = false;
      return;
    }
    ++compared_;
    const Trial& trial = *one.trial;
    for (std::size_t i = 0; i < backward.grads.size(); ++i) {
      const Slot& slot = trial.slots()[slots_[i]];
      compare(one, "gradient", trial.info().arguments[slot.argument].name, backward.leaves[i],
              backward.grads[i]);
    }
  }

  void check_tangents(const Case& one) {
    const Trial& trial = *one.trial;
    const Duals duals = try_forward_ad(trial, slots_);
    if (std::ranges::none_of(duals.tangents, [](const at::Tensor& tangent) { return tangent.defined(); })) {
      if (speaks_for_all(one)) has_tangents_ = false;
      return;
    }
    ++compared_;
    for (std::size_t i = 0; i < duals.tangents.size(); ++i) {
      const std::string output = without_element(output_name(duals.primals.places[i], trial.slots()));
      compare(one, "tangent", output, duals.primals.tensors[i], duals.tangents[i]);
    }
  }

  void compare(const Case& one, std::string_view what, const std::string& concerns, const at::Tensor& primal,
               const at::Tensor& derivative) {
    if (!derivative.defined() || derivative.scalar_type() == primal.scalar_type()) return;
    const std::string own = dtype_name(primal.scalar_type());
    const std::string other = dtype_name(derivative.scalar_type());
    blame(one, concerns, fmt::format("gives {}, which is {}, a {} {}", concerns, own, other, what),
          fmt::format("primal {}, {} {}", own, what, other), aten_source_of_odd_tangent);
  }

  /// Dtypes are to blame if backward works with one dtype throughout, or if forward insists on the mix.
  /// Otherwise the fault is autograd/raises.
  bool are_dtypes_to_blame(const Case& one, const std::string& error) {
    const Context context{.seed = one.trial->call().context.seed};
    bool needs_mix = true;
    for (const Dtype dtype : {Dtype::Float32, Dtype::Float64, Dtype::Complex128}) {
      for (const Reaching reaching : {Reaching::Data, Reaching::Integers}) {
        const Case* control =
            sweep_.extra(Change::Uniform, without_mix(*one.trial, dtype, reaching), context);
        if (control == nullptr || !control->accepted) continue;
        needs_mix = false;
        // Rounding alone can make a matrix singular, so without a mix the error itself must point at dtypes.
        if (Backward(*control->trial, slots_).worked())
          return was_mixed(one, *control, dtype) || blames_a_dtype(error);
      }
    }
    return needs_mix && blames_a_dtype(error);
  }

  void blame_dtypes(const Case& one, const std::string& error) {
    if (!are_dtypes_to_blame(one, error)) return;
    ++compared_;
    Finding* finding = blame(one, "", "raises in backward on dtypes that its forward accepts: " + error,
                             "backward raises", aten_node_that_raises);
    if (finding == nullptr) return;
    if (const Backward again(*one.trial, slots_, true); again.raised)
      finding->location = again.raised->location;
  }

  /// A fault of ATen's, on dtypes that nobody but opvet asked for, is only a warning for the operator that
  /// calls it.
  Finding* blame(const Case& one, const std::string& concerns, const std::string& text,
                 std::string_view brief, std::string (*find_cause)(const Trial&, const SlotNumbers&)) {
    const Trial& trial = *one.trial;
    const bool invented = one.change != Change::None || trial.call().origin == Origin::Guessed;
    const std::string cause = invented && !trial.info().is_aten() ? find_cause(trial, slots_) : "";
    OperatorResult& into = cause.empty() ? result_ : inherited_;
    const bool first = std::ranges::find(into.findings, concerns, &Finding::concerns) == into.findings.end();
    Finding* finding = report(into, first ? with_grad_marked(one, slots_, sweep_) : one, Rule::DtypeGrad,
                              concerns, text, brief);
    if (finding != nullptr && !cause.empty()) {
      mark_inherited(*finding, cause);
      finding->call.origin = Origin::Guessed;
    }
    return finding;
  }

  OperatorResult& result_;
  Sweep& sweep_;
  OperatorResult inherited_;
  SlotNumbers slots_;  ///< Of the case in hand.
  std::int64_t compared_ = 0;
  bool has_backward_ = true;
  bool has_tangents_ = true;
};

}  // namespace

Outcome check_grad_dtype(const Trial& trial, OperatorResult& result) {
  if (trial.call().context.autocast)
    return Outcome::not_applicable("the autocast check covers backward under autocast");
  return GradDtypeCheck(trial, result).run();
}

}  // namespace opvet
