// dtype/backend and backend/result: another device must give what CPU gives. Dtypes and shapes are read
// before the values, because a lazy backend announces them without executing and tracing goes on from what it
// announced.
#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/compare/forms.h"
#include "checker/derivatives/failure.h"
#include "checker/judge/findings.h"
#include "checker/run/device.h"
#include "checker/run/execute.h"
#include "checker/run/placement.h"
#include "checker/variants/sweep.h"
#include "model/text.h"

namespace opvet {
namespace {

using In = Discrepancy::In;

bool keeps_its_layout(const TensorValue& tensor) {
  return !tensor.strides && tensor.offset == 0 && tensor.storage.empty();
}

Tensors all_copied_to(c10::Device device, Tensors tensors) {
  for (at::Tensor& tensor : tensors) tensor = copied_to(device, tensor);
  return tensors;
}

Attempt<Tensors> copy(const Trial& trial, c10::Device device, const Tensors& tensors) {
  return attempt(trial, [&] { return all_copied_to(device, tensors); });
}

/// The call on CPU, in the layouts that its tensors have after a trip to the device.
Attempt<Outputs> run_on_cpu(const Trial& trial, c10::Device device) {
  const auto keeps_layout = [&](const Slot& slot) {
    return keeps_its_layout(tensor_at(trial.values(), slot));
  };
  if (std::ranges::all_of(trial.slots(), keeps_layout)) return execute(trial);
  const Attempt<Tensors> inputs = attempt(
      trial, [&] { return all_copied_to(c10::kCPU, all_copied_to(device, trial.arguments().fresh())); });
  if (!inputs) return inputs.raised();
  return execute(trial, *inputs);
}

/// Whether they are the same.
bool compare_forms(const Case& one, const Outputs& on_device, const Outputs& on_cpu, Findings& findings) {
  const Trial& trial = *one.trial;
  const std::string& name = trial.settings().device;
  const ResultForms forms = forms_of(on_device, trial.info());
  findings.compared();
  findings.add_row(one.row()).inferred[name] = dtype_words(forms);
  const bool by_chance = trial.subject().is_random() && trial.info().has_tag("dynamic_output_shape");
  bool same = true;
  for (const Discrepancy& found : discrepancies(forms_of(on_cpu, trial.info()), forms)) {
    if (found.in == In::Strides || (found.in == In::Sizes && by_chance)) continue;
    same = false;
    findings.fault(trial, {found.in == In::Dtype ? Rule::DtypeBackend : Rule::BackendResult, found.concerns,
                           found.sentence(name + " gives"), Symptom::Metadata, one.line(found.brief(name))});
  }
  return same;
}

void report_values(const Case& one, const Agreement& agreement, const Indices& slots, Findings& findings) {
  for (const Mismatch& mismatch : agreement.mismatches) {
    const std::string text =
        fmt::format("differs on {} from CPU: {}", one.trial->settings().device, mismatch.text);
    const Fault fault{.rule = Rule::BackendResult,
                      .concerns = mismatch.concerns,
                      .text = text,
                      .combination = one.line(slots.empty() ? "values differ" : "gradients differ")};
    derivative_fault(*one.trial, slots, fault, findings);
  }
}

void report_rejection(const Trial& trial, const Raised& raised, Findings& findings) {
  const std::string& name = trial.settings().device;
  const std::string text = fmt::format("runs on CPU, but raises on {}: {}", name, raised.message);
  // A variant that the device takes must not hide that only CPU was checked.
  if (findings.has_compared()) findings.undecided(name, "it " + text);
  // A callable without a name may close over the caller's CPU tensors.
  const bool is_named = trial.subject().handle || trial.info().is_python();
  if (!is_named || !mentions(raised.text, {"to be on the same device"})) return;
  findings.fault(trial, {Rule::BackendResult, "raises", text, Symptom::Raises}, raised).finding.help =
      "make new tensors on the argument's device, with x.new_zeros(...) or device=x.device";
}

void compare_gradients(const Case& one, const Trial& base, Findings& findings) {
  const Trial& trial = *one.trial;
  const Derivatives analysis = derivatives_like(trial, base);
  const Observer observe = [&](const Trial& other) { return analysis.gradients_of(other); };
  const Attempt<Outputs> expected = analysis.runs() ? observe(trial) : Raised{};
  if (!expected) return;
  const std::string& name = trial.settings().device;
  const Attempt<Outputs> actual = observe(*moved_to(trial, c10::Device(name)));
  if (!actual)
    return findings.skipped(fmt::format("backward raises on {}: {}", name, actual.raised().message));
  const Agreement agreement = agree(*actual, {trial, *expected, observe}, Noise::OtherDevice);
  if (!agreement.doubt.empty()) findings.undecided(agreement.doubt + ", so gradients were not compared");
  report_values(one, agreement, analysis.slots(), findings);
}

void skip(const Case& one, const Raised& raised, Findings& findings) {
  findings.skipped(one.trial->settings().device + " raises on " + one.line(raised.message));
}

void compare_case(const Case& one, const Trial& base, Outputs actual, Findings& findings) {
  const Trial& trial = *one.trial;
  const std::string& name = trial.settings().device;
  const c10::Device device(name);
  const Observer observe = [&](const Trial& other) { return run_on_cpu(other, device); };
  const Attempt<Outputs> expected = observe(trial);
  if (!expected)
    return findings.skipped(fmt::format("the call needs a layout that the copy to {} does not keep", name));
  if (!compare_forms(one, actual, *expected, findings) || !trial.wants(Rule::BackendResult)) return;
  if (trial.subject().is_random())
    return findings.undecided("its values are random, so only dtypes and shapes were compared");
  const Attempt<Tensors> copied = copy(trial, c10::kCPU, actual.tensors);
  if (!copied) return skip(one, copied.raised(), findings);
  actual.tensors = *copied;
  const Agreement agreement = agree(actual, {trial, *expected, observe}, Noise::OtherDevice);
  if (!agreement.doubt.empty())
    findings.undecided(agreement.doubt + ", so only dtypes and shapes were compared");
  report_values(one, agreement, {}, findings);
  if (agreement.holds() && one.change <= Change::Uniform) compare_gradients(one, base, findings);
}

/// What the device raises, if it does.
std::optional<Raised> check_case(const Case& one, const Trial& base, Findings& findings) {
  const Trial& trial = *one.trial;
  const c10::Device device(trial.settings().device);
  const Attempt<Tensors> moved = copy(trial, device, trial.arguments().fresh());
  const Attempt<Outputs> actual = moved ? execute(trial, *moved, {.device = device}) : moved.raised();
  if (actual) {
    compare_case(one, base, *actual, findings);
  } else {
    skip(one, actual.raised(), findings);
  }
  expect_sound_device(trial);
  return actual.failure();
}

}  // namespace

void check_backend(const Trial& trial, Findings& findings) {
  if (trial.subject().device) {
    const std::shared_ptr<const Trial> on_cpu = moved_to(trial, std::nullopt);
    if (on_cpu->accepted()) return check_backend(*on_cpu, findings);
    return findings.not_applicable("it does not run on CPU");
  }
  if (!can_change_device(trial)) return findings.not_applicable("it takes neither a tensor nor a device");
  if (trial.call().context.autocast)
    return findings.not_applicable("CPU autocast does not apply to another device");
  start_device(trial.settings().device);
  std::optional<Raised> as_written;
  for (const Case* one : sweep_of(trial).cases()) {
    std::optional<Raised> raised = one->accepted ? check_case(*one, trial, findings) : std::nullopt;
    if (one->trial == &trial) as_written = std::move(raised);
  }
  if (is_pytorchs(trial.info())) return;
  if (as_written) return report_rejection(trial, *as_written, findings);
  findings.decided(trial.settings().device);
}

}  // namespace opvet
