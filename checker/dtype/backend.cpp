// dtype/backend and backend/result: another device must give what CPU gives. Dtypes and shapes are read
// before the values, because a lazy backend announces them without executing and tracing goes on from what it
// announced.
#include <ATen/FunctionalTensorWrapper.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "checker/core/compare.h"
#include "checker/core/execution_scope.h"
#include "checker/dtype/checks.h"
#include "checker/dtype/device.h"
#include "checker/dtype/sweep.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using In = Discrepancy::In;

/// What the device made of a call, as far as it got.
struct DeviceRun {
  std::optional<ResultForms> forms;
  std::optional<Outputs> outputs;  ///< Copied back.
  std::optional<Tensors> inputs;  ///< Copied back before the call, if the move may have changed their layout.
  std::string error;
};

bool keeps_its_layout(const TensorValue& tensor) {
  return !tensor.strides && tensor.offset == 0 && tensor.storage.empty();
}

Tensors copied_to(c10::Device device, Tensors tensors) {
  for (at::Tensor& tensor : tensors) {
    if (!tensor.defined()) continue;
    tensor = tensor.to(device);
    // A lazy backend's fallback can return CPU tensors inside wrappers that have no memory of their own.
    if (device.is_cpu() && at::functionalization::impl::isFunctionalTensor(tensor)) {
      at::functionalization::impl::sync(tensor);
      tensor = at::functionalization::impl::from_functional_tensor(tensor);
    }
  }
  return tensors;
}

DeviceRun run_on(c10::Device device, const Trial& trial) {
  const ExecutionScope scope(trial);
  DeviceRun run;
  try {
    const Tensors moved = copied_to(device, trial.arguments().fresh());
    if (!std::ranges::all_of(trial.slots(), [&](const Slot& slot) {
          return keeps_its_layout(tensor_at(trial.values(), slot));
        })) {
      run.inputs = copied_to(c10::kCPU, copied_to(device, trial.arguments().fresh()));
    }
    Outputs outputs = invoke_on(device, trial, moved);
    run.forms = forms_of(outputs, trial.info());
    if (!trial.wants(Rule::BackendResult)) return run;
    outputs.tensors = copied_to(c10::kCPU, std::move(outputs.tensors));
    run.outputs = std::move(outputs);
  } catch (...) {
    run.error = describe_exception().message;
  }
  return run;
}

/// Backends add in another order and fuse, so floating results may differ by rounding at the scale of the
/// largest.
Tolerance tolerance_for(const Trial& trial, const Outputs& reference) {
  const double allowance = std::sqrt(epsilon_of(trial));  // Half the digits.
  double scale = 0;
  for (const at::Tensor& tensor : reference.tensors) {
    if (!is_dense(tensor) || !is_inexact(tensor) || tensor.numel() == 0) continue;
    scale = std::max(scale, tensor.to(at::kComplexDouble).abs().nan_to_num(0, 0, 0).max().item<double>());
  }
  return {allowance, allowance * scale};
}

class BackendCheck {
 public:
  BackendCheck(const Trial& trial, OperatorResult& result)
      : name_(trial.settings().device), device_(name_), result_(result), sweep_(trial.shared<Sweep>()) {}

  Outcome run() {
    for (const Case* one : sweep_.cases()) {
      if (one->accepted) check(*one);
    }
    sweep_.tabulate(result_);
    return compared_ > 0 ? Outcome::pass(compared_, limit_) : Outcome::unchecked(limit_);
  }

 private:
  void check(const Case& one) {
    const Trial& trial = *one.trial;
    const DeviceRun run = run_on(device_, trial);
    if (!run.error.empty() && limit_.empty()) {
      limit_ = fmt::format("{} raises on {}: {}", name_, fmt::join(one.terms, ", "), run.error);
    }
    if (!run.forms) return;
    Outputs reference;
    try {
      reference = run.inputs ? trial.run(*run.inputs) : trial.expected();
    } catch (const std::exception&) {
      if (limit_.empty())
        limit_ = fmt::format("the call needs a layout that the copy to {} does not keep", name_);
      return;
    }
    ++compared_;
    sweep_.add_row(result_, one).inferred[name_] = dtype_words(*run.forms);
    bool same_forms = true;
    for (const Discrepancy& fault : discrepancies(forms_of(reference, trial.info()), *run.forms)) {
      const bool by_chance = trial.subject().is_random() && trial.info().has_tag("dynamic_output_shape");
      if (fault.in == In::Strides || (fault.in == In::Sizes && by_chance)) continue;
      same_forms = false;
      report(result_, one, fault.in == In::Dtype ? Rule::DtypeBackend : Rule::BackendResult, fault.concerns,
             fault.sentence(name_ + " gives"), fault.brief(name_));
    }
    if (same_forms && run.outputs) compare_values(one, *run.outputs, reference);
  }

  void compare_values(const Case& one, const Outputs& actual, const Outputs& reference) {
    const Trial& trial = *one.trial;
    if (trial.subject().is_random()) {
      limit_ = "its values are random, so only dtypes and shapes were compared";
      return;
    }
    if (mismatches(trial.subject(), trial.slots(), actual, reference).empty()) return;
    Subject lenient = trial.subject();
    if (!lenient.claims.tolerance) lenient.claims.tolerance = tolerance_for(trial, reference);
    const auto found = mismatches(lenient, trial.slots(), actual, reference);
    if (found.empty()) return;
    if (!is_repeatable(trial)) {
      limit_ = "its values differ between runs on CPU too, so only dtypes and shapes were compared";
      return;
    }
    for (const Mismatch& mismatch : found) {
      report(result_, one, Rule::BackendResult, mismatch.concerns,
             fmt::format("differs on {} from CPU: {}", name_, mismatch.text), "values differ");
    }
  }

  /// Not so if it returns new memory as it finds it.
  static bool is_repeatable(const Trial& trial) {
    const auto again = trial.variant(trial.values());
    if (!again) return false;
    again->fill = Fill::Zero;
    return again->accepted() &&
           mismatches(trial.subject(), trial.slots(), again->expected(), trial.expected()).empty();
  }

  const std::string& name_;
  c10::Device device_;
  OperatorResult& result_;
  Sweep& sweep_;
  std::int64_t compared_ = 0;
  std::string limit_;
};

}  // namespace

Outcome check_backend(const Trial& trial, OperatorResult& result) {
  if (!can_change_device(trial)) return Outcome::not_applicable("it takes neither a tensor nor a device");
  if (trial.call().context.autocast)
    return Outcome::not_applicable("CPU autocast does not apply to another device");
  start_device(trial.settings().device);
  return BackendCheck(trial, result).run();
}

bool has_backend_under_test(const Settings& settings) { return !is_cpu(settings.device); }

}  // namespace opvet
