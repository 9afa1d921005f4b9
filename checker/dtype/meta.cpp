// dtype/meta and meta/*: what tracers are told of a call's results must be what the real kernel returns.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "checker/dtype/checks.h"
#include "checker/dtype/meta_kernel.h"
#include "checker/dtype/sweep.h"

namespace opvet {
namespace {

using Answer = Inference::Answer;
using In = Discrepancy::In;

constexpr std::string_view kPythonIsInvisible =
    "kernels registered from Python are invisible to the native program, so try `python -m opvet`";

Rule rule_for(In in) {
  return in == In::Dtype ? Rule::DtypeMeta : in == In::Strides ? Rule::MetaStrides : Rule::MetaShape;
}

std::string_view source_of(const Inference& inference, const OperatorInfo& info) {
  if (inference.by_fake) return "fake tensors infer";
  return info.has_kernel("Meta") ? "its Meta kernel infers" : "Meta tensors infer";
}

bool returns_tensors(const Subject& subject) {
  return !subject.handle || std::ranges::any_of(subject.info.returns, [](const Parameter& result) {
    return result.type.kind == TypeKind::Tensor;
  });
}

/// Autocast leaves Meta tensors alone. That is also what tracing sees if the operator has no autocast kernel
/// and isn't traced through, although the operators that its real kernel calls are cast.
bool is_traced_without_casts(const Subject& subject) {
  return subject.handle && !subject.info.has_kernel("AutocastCPU") && !subject.info.is_composite();
}

/// The values with every input that can be channels-last or transposed made so; nothing if none can.
std::optional<std::vector<Value>> with_permuted_strides(const Trial& trial) {
  std::vector<Value> values = trial.values();
  bool changed = false;
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    const std::size_t rank = tensor.shape.size();
    if (slot.is_out || rank < 2 || tensor.strides || !tensor.storage.empty()) continue;
    std::vector<std::size_t> outermost_first(rank);
    std::iota(outermost_first.begin(), outermost_first.end(), 0);
    const auto moved = outermost_first.begin() + (rank == 2 ? 0 : 1);
    std::rotate(moved, moved + 1, outermost_first.end());
    tensor.strides = strides_in_order(tensor.shape, outermost_first);
    changed = true;
  }
  return changed ? std::optional(std::move(values)) : std::nullopt;
}

/// Zero indices and identity matrices, which nearly every precondition on values allows.
std::vector<Value> with_harmless_data(const Trial& trial) {
  std::vector<Value> values = trial.values();
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    const auto count = static_cast<std::size_t>(element_count(tensor.shape));
    std::vector<std::int64_t> data(count, is_inexact(tensor.dtype) ? 1 : 0);
    if (is_inexact(tensor.dtype) && tensor.shape.size() >= 2) {
      const auto rows = static_cast<std::size_t>(tensor.shape[tensor.shape.size() - 2]);
      const auto columns = static_cast<std::size_t>(tensor.shape.back());
      for (std::size_t i = 0; i < count; ++i) data[i] = i / columns % rows == i % columns ? 1 : 0;
    }
    tensor =
        with_dtype({.dtype = Dtype::Int64, .shape = tensor.shape, .data = std::move(data)}, tensor.dtype);
  }
  return values;
}

class MetaCheck {
 public:
  MetaCheck(const Trial& trial, OperatorResult& result)
      : trial_(trial), result_(result), sweep_(trial.shared<Sweep>()) {}

  Outcome run() {
    if (!returns_tensors(trial_.subject())) return Outcome::not_applicable("it returns no tensor");
    if (!can_change_device(trial_)) return Outcome::not_applicable("it takes neither a tensor nor a device");
    if (!std::ranges::all_of(trial_.arguments().originals(), is_dense))
      return Outcome::unchecked("only dense, unquantized arguments are made into Meta tensors");
    if (trial_.call().context.autocast && !is_traced_without_casts(trial_.subject())) {
      return Outcome::unchecked("autocast does not apply to Meta tensors");
    }
    if (!trial_.accepted() && !trial_.wants(Rule::MetaAccepts))
      return Outcome::unchecked("the call was rejected");

    const Inference inference = infer(trial_);
    if (!inference.inferred() && inference.answer != Answer::Rejected) {
      return trial_.accepted() ? without_kernel(inference) : Outcome::unchecked("the call was rejected");
    }
    judge(sweep_.written(), inference);
    if (trial_.settings().variants && trial_.accepted() && compares_variants()) judge_variants();
    if (compared_ > 0) return Outcome::pass(compared_);
    return Outcome::unchecked(trial_.accepted() ? "Meta tensors are rejected: " + inference.error
                                                : "the call was rejected");
  }

 private:
  bool compares_variants() const {
    return !(trial_.settings().rules &
             RuleSet{Rule::DtypeMeta, Rule::MetaShape, Rule::MetaStrides, Rule::MetaAccepts})
                .empty();
  }

  void judge_variants() {
    for (const Case* one : sweep_.cases()) {
      if (one == &sweep_.written() || !(one->accepted || could_show_acceptance(*one))) continue;
      judge(*one, infer(*one->trial));
    }
    if (trial_.wants(Rule::DtypeMeta) && is_traced_without_casts(trial_.subject())) {
      for (const AutocastPair& pair : sweep_.autocast_pairs()) {
        if (pair.changes_dtypes() && pair.cast != &sweep_.written())
          judge(*pair.cast, infer(*pair.cast->trial));
      }
    }
    if (!trial_.wants(Rule::MetaStrides)) return;
    if (auto values = with_permuted_strides(trial_)) {
      const Case* permuted = sweep_.extra(Change::None, std::move(*values), trial_.call().context);
      if (permuted != nullptr && permuted->accepted) judge(*permuted, infer(*permuted->trial));
    }
  }

  /// Meta speaks for every device, so a dtype that CPU has no kernel for is not its mistake. A mix is.
  bool could_show_acceptance(const Case& rejected) const {
    return trial_.wants(Rule::MetaAccepts) && !accepts_too_much_ && rejected.change == Change::Mixed &&
           !rejected.trial->rejection().not_implemented;
  }

  void judge(const Case& one, Inference inference) {
    if (one.accepted && inference.inferred()) {
      compare(one, std::move(inference));
    } else if (one.accepted && inference.answer == Answer::Rejected) {
      report(result_, one, Rule::MetaAccepts, "rejected on Meta",
             "accepts a call that is rejected on Meta tensors: " + inference.error, "rejected on Meta");
    } else if (inference.inferred()) {
      sweep_.add_row(result_, one).inferred["meta"] = dtype_words(inference.forms);
      const Case* harmless =
          sweep_.extra(one.change, with_harmless_data(*one.trial), one.trial->call().context);
      if (harmless == nullptr || harmless->accepted) return;  // Only values were at fault, and Meta has none.
      accepts_too_much_ = true;
      report(result_, one, Rule::MetaAccepts, "accepted on Meta",
             "rejects a call that is accepted on Meta tensors: " + one.trial->rejection().message,
             "accepted on Meta");
    }
  }

  std::vector<Discrepancy> faults_of(const Case& one, const Inference& inference) const {
    ResultForms claimed = inference.forms;
    if (is_tagged_data_dependent(trial_.info()) && !inference.by_fake) {
      // Meta tensors cannot say that a size is unknown, so theirs is only a guess.
      for (auto& forms : claimed) {
        for (TensorForm& form : forms) {
          if (form.sizes) std::ranges::fill(*form.sizes, -1);
          form.strides.reset();
        }
      }
    }
    std::vector<Discrepancy> faults = discrepancies(one.real, claimed);
    std::erase_if(faults, [&](const Discrepancy& fault) { return !trial_.wants(rule_for(fault.in)); });
    return faults;
  }

  void compare(const Case& one, Inference inference) {
    ++compared_;
    std::vector<Discrepancy> faults = faults_of(one, inference);
    if (!faults.empty() && !inference.by_fake) {
      // Kernels that answer differently for each device take a Meta tensor for a CUDA one.
      if (auto fake = infer_by_fake(*one.trial); fake && fake->inferred() && fake->forms != inference.forms) {
        inference = std::move(*fake);
        faults = faults_of(one, inference);
      }
    }
    sweep_.add_row(result_, one).inferred["meta"] = dtype_words(inference.forms);
    for (const Discrepancy& fault : faults) {
      std::string text = fault.sentence(source_of(inference, trial_.info()));
      if (one.combination.autocast) text += " (under autocast)";
      report(result_, one, rule_for(fault.in), fault.concerns, text, fault.brief("inferred"));
    }
  }

  Outcome without_kernel(const Inference& inference) {
    const OperatorInfo& info = trial_.info();
    const bool traced_through = info.is_composite() || !trial_.subject().handle;
    if (inference.answer == Answer::DataDependent ||
        (inference.answer == Answer::ReadsMemory && traced_through)) {
      return Outcome::not_applicable("it needs its arguments' values");
    }
    const bool inner = !inference.lacking.empty() && inference.lacking != info.name;
    std::string text = inner ? fmt::format("calls {}, which has no Meta or fake kernel", inference.lacking)
                             : "has no Meta or fake kernel";
    const bool native = !trial_.settings().in_python;
    if (native) text += " in C++";
    if (inference.answer == Answer::ReadsMemory) text += ", and its kernel for every device reads memory";
    if (native) text += fmt::format("; {}", kPythonIsInvisible);
    // PyTorch registers hundreds of Meta kernels from Python, which is no fault of the operators that call
    // them.
    if (!(native && inner && inference.lacking.starts_with("aten::"))) {
      Finding finding = trial_.finding(Rule::MetaMissing, "", text);
      if (inner) finding.cause = inference.lacking;
      add_finding(result_.findings, std::move(finding));
    }
    return Outcome::unchecked("it " + text);
  }

  const Trial& trial_;
  OperatorResult& result_;
  Sweep& sweep_;
  std::int64_t compared_ = 0;
  bool accepts_too_much_ = false;
};

}  // namespace

Outcome check_meta(const Trial& trial, OperatorResult& result) {
  Outcome outcome = MetaCheck(trial, result).run();
  if (trial.wants(Rule::DtypeMeta)) trial.shared<Sweep>().tabulate(result);
  return outcome;
}

}  // namespace opvet
