#include "checker/run/reference.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/run/interpreter.h"
#include "model/error.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/handle.h"

namespace opvet {
namespace {

/// It gets the leading arguments, so an `out=` form can share the functional one's reference.
Invoke operator_as_reference(const OperatorInfo& info, const OperatorInfo& other) {
  const bool has_outs = std::ranges::any_of(other.arguments, &Parameter::is_out);
  const auto given = static_cast<std::size_t>(
      std::ranges::count_if(info.arguments, [&](const Parameter& one) { return has_outs || !one.is_out(); }));
  const auto has_default = [](const Parameter& one) { return one.default_value.has_value(); };
  const std::optional<c10::OperatorHandle> handle = find_handle(other.name);
  if (!handle || given > other.arguments.size() ||
      !std::ranges::all_of(std::span(other.arguments).subspan(given), has_default))
    throw InputError(
        fmt::format("the reference {} does not take the arguments of {}", other.schema, info.schema));
  return [op = *handle, given](torch::jit::Stack& stack) {
    stack.resize(given);
    op.schema().checkAndNormalizeInputs(stack);
    op.callBoxed(stack);
  };
}

}  // namespace

Invoke find_reference(const OperatorInfo& info, const std::string& name) {
  if (name.find("::") != std::string::npos) {
    const OperatorInfo& other = get_operator(canonical_operator_name(name));
    if (other.name == info.name) throw InputError(info.name + " cannot be its own reference");
    return operator_as_reference(info, other);
  }
  if (const auto finder = interpreter().find_function) return finder(info, name);
  throw InputError(fmt::format("the reference {} needs Python: run `python -m opvet --import MODULE`", name));
}

Subject reference_subject(const Trial& trial) {
  const Subject& own = trial.subject();
  Subject subject{.info = own.info, .claims = own.claims};
  for (Parameter& argument : subject.info.arguments) argument.written = false;
  subject.invoke = [&own, slots = trial.slots(), places = trial.expected().places](torch::jit::Stack& stack) {
    Tensors inputs = tensors_in(stack, slots);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].written && inputs[i].requires_grad()) inputs[i] = inputs[i].clone();
    }
    put_tensors(stack, slots, inputs);
    own.reference(stack);
    Outputs outputs = collect_outputs(stack, {}, {});
    Tensors& results = outputs.tensors;
    while (!results.empty() && !results.back().defined()) results.pop_back();
    results.resize(std::max(results.size(), places.size()));
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (!results[i].defined() && places[i].slot >= 0)
        results[i] = inputs[static_cast<std::size_t>(places[i].slot)];
    }
    stack.assign(results.begin(), results.end());
    stack.insert(stack.end(), outputs.others.begin(), outputs.others.end());
  };
  return subject;
}

}  // namespace opvet
