// transform/compile: AOTAutograd traces forward and backward, and runs the two graphs with the eager kernels.
#include <fmt/format.h>

#include <c10/core/impl/VirtualGuardImpl.h>
#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/transform/shared.h"
#include "checker/compare/memory.h"
#include "checker/run/interpreter.h"

namespace opvet {
namespace {

/// The graphs below run the real kernel, and Inductor also plans memory by what the fake one says.
void compare_devices_and_aliases(const Trial& trial, Findings& findings) {
  const Tensors real_inputs = trial.arguments().fresh();
  const Attempt<Outputs> real = execute(trial, real_inputs);
  if (!real) return;
  std::string text;
  const TensorFunction inspected = [&](const Tensors& inputs) {
    const Tensors results = function_of(trial)(inputs);
    for (std::size_t i = 0; i < std::min(results.size(), real->tensors.size()); ++i) {
      if (!results[i].defined()) continue;
      const std::string name = output_name(real->places[i], trial.slots());
      // The fakes are CPU tensors, which the fake kernel of a device's operator need not expect.
      const bool is_for_a_device = trial.subject().device || trial.settings().triton_interpreter;
      if (!results[i].device().is_cpu() && (results[i].is_meta() || !is_for_a_device))
        text = fmt::format("puts {} on {}, and not on cpu", name, results[i].device().str());
      for (const std::size_t slot : all_slots(trial)) {
        if (results[i].is_alias_of(inputs[slot]) && !share_memory(real->tensors[i], real_inputs[slot]))
          text = fmt::format("returns {} in the memory of {}, as the real one does not", name,
                             trial.slots()[slot].name);
      }
    }
    return results;
  };
  const TraceRequest request{.names = std::vector<std::string>(trial.slots().size()), .symbolic = false};
  attempt(trial, [&] { return interpreter().trace(inspected, trial.arguments().fresh(), request); });
  if (text.empty()) return;
  Sighting& sighting = findings.fault(
      trial, {Rule::TransformCompile, "fake", "has a fake kernel that " + text, Symptom::Metadata});
  sighting.cause_is_known = true;
  sighting.finding.help = "return a new tensor on the argument's device, as x.new_empty(...) is";
}

/// AOTAutograd's leaves are on the device. If its streams have no index, autograd reads out of bounds for
/// them.
bool lacks_streams(std::optional<c10::Device> device) {
  return device && c10::impl::VirtualGuardImpl(device->type()).getStream(*device).device_index() < 0;
}

}  // namespace

void check_compile(const Trial& trial, Findings& findings) {
  if (!gets_costly_checks(trial)) return findings.not_applicable("it runs on a few calls only");
  const Variant plain = transformable(trial, trial.values(), findings);
  if (!plain || !can_be_traced(*plain, findings)) return;

  if (!trial.subject().is_traced_through()) compare_devices_and_aliases(*plain, findings);
  const Subject subject = transformed(*plain, [&](const TensorFunction& function, const Tensors& inputs) {
    return interpreter().compiled(function, inputs, /*may_capture=*/!trial.subject().handle);
  });
  const Trial compiled(*plain, subject);
  const Transformation inference{Rule::TransformCompile, "under AOTAutograd", {}, check_forward};
  const auto compare_inference = [&] {
    if (!compiled.accepted() && is_about(compiled.rejection(), Topic::NoFunctionalForm) &&
        trial.subject().handle && !trial.subject().is_traced_through()) {
      findings.skipped("it cannot be functionalized");
      return false;
    }
    return compare_with_eager(compiled.plain(), results_of(*plain), inference, findings);
  };
  const Derivatives& analysis = derivatives(trial);
  const Observer training = [&](const Trial& one) { return analysis.results_and_gradients(one); };
  const bool is_barred = analysis.runs() && lacks_streams(trial.subject().device);
  if (is_barred) findings.skipped("backward is not traced on a backend without streams");
  const Attempt<Outputs> expected = analysis.runs() && !is_barred ? training(*plain) : Raised{};
  if (!expected) {
    compare_inference();
    return;
  }
  // One trace serves for both passes. If it raises, a second tells whether forward alone does.
  const Attempt<Outputs> actual = training(compiled);
  if (!actual && !compare_inference()) return;
  const Transformation how{Rule::TransformCompile, actual ? inference.how : "in backward under AOTAutograd",
                           analysis.slots(), check_backward, actual ? "" : "backward"};
  compare_with_eager(actual, {*plain, *expected, training}, how, findings);
}

}  // namespace opvet
