#include "checker/dtype/forms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using In = Discrepancy::In;
using Forms = std::span<const TensorForm>;

bool is_none(const TensorForm& form) { return form.dtype == c10::ScalarType::Undefined; }

constexpr std::int64_t kDependsOnData = -1;

/// A fake tensor's sizes may be symbols.
Shape known_values(c10::SymIntArrayRef values) {
  Shape shape;
  shape.reserve(values.size());
  for (const c10::SymInt& value : values) shape.push_back(value.maybe_as_int().value_or(kDependsOnData));
  return shape;
}

TensorForm form_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  TensorForm form{.dtype = tensor.scalar_type()};
  if (tensor.is_nested()) return form;
  form.sizes = known_values(tensor.sym_sizes());
  if (tensor.layout() != c10::kStrided || std::ranges::count(*form.sizes, kDependsOnData) != 0) return form;
  Shape strides = known_values(tensor.sym_strides());
  if (std::ranges::count(strides, kDependsOnData) == 0) form.strides = std::move(strides);
  return form;
}

/// A lone undefined tensor is None.
Forms result_at(const ResultForms& forms, std::size_t result) {
  if (result >= forms.size() || (forms[result].size() == 1 && is_none(forms[result][0]))) return {};
  return forms[result];
}

std::string count_text(std::size_t count) {
  return count == 0 ? "no tensor" : count == 1 ? "one tensor" : fmt::format("{} tensors", count);
}

std::string dtype_word(const TensorForm& form) { return is_none(form) ? "none" : dtype_name(form.dtype); }

std::string list_text(std::string_view what, const Shape& numbers) {
  std::vector<std::string> words;
  for (const std::int64_t number : numbers) words.push_back(number < 0 ? "?" : std::to_string(number));
  return fmt::format("{} [{}]", what, fmt::join(words, ", "));
}

bool sizes_agree(const Shape& real, const Shape& claimed) {
  return std::ranges::equal(real, claimed,
                            [](std::int64_t size, std::int64_t claim) { return claim < 0 || claim == size; });
}

bool strides_agree(const Shape& sizes, const Shape& real, const Shape& claimed) {
  if (element_count(sizes) == 0 || claimed.size() != sizes.size()) return true;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 1 && claimed[i] >= 0 && real[i] != claimed[i]) return false;
  }
  return true;
}

void compare(Forms real, Forms claimed, std::size_t result, std::vector<Discrepancy>& found) {
  const std::size_t first = found.size();
  const auto add = [&](In in, std::string real_text, std::string claimed_text) {
    if (std::ranges::any_of(std::span(found).subspan(first), [&](const auto& old) { return old.in == in; }))
      return;
    found.push_back({in, fmt::format("output {}", result), std::move(real_text), std::move(claimed_text)});
  };
  if (real.size() != claimed.size()) {
    add(In::Count, count_text(real.size()), count_text(claimed.size()));
    return;
  }
  for (std::size_t i = 0; i < real.size(); ++i) {
    const TensorForm& is = real[i];
    const TensorForm& said = claimed[i];
    if (is.dtype != said.dtype) {
      add(is_none(is) || is_none(said) ? In::Count : In::Dtype, dtype_word(is), dtype_word(said));
    }
    if (!is.sizes || !said.sizes) continue;
    if (!sizes_agree(*is.sizes, *said.sizes)) {
      add(In::Sizes, list_text("shape", *is.sizes), list_text("shape", *said.sizes));
    } else if (is.strides && said.strides && !strides_agree(*is.sizes, *is.strides, *said.strides)) {
      add(In::Strides, list_text("strides", *is.strides), list_text("strides", *said.strides));
    }
  }
}

}  // namespace

ResultForms forms_of(const Outputs& outputs, const OperatorInfo& info) {
  ResultForms forms(info.returns.size());
  for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
    if (outputs.places[i].result < 0) continue;
    const auto result = static_cast<std::size_t>(outputs.places[i].result);
    if (result >= forms.size()) forms.resize(result + 1);
    forms[result].push_back(form_of(outputs.tensors[i]));
  }
  return forms;
}

std::vector<std::string> dtype_words(const ResultForms& forms) {
  std::vector<std::string> words;
  for (const auto& result : forms) {
    std::vector<std::string> distinct;
    for (const TensorForm& form : result) {
      std::string word = dtype_word(form);
      if (std::ranges::find(distinct, word) == distinct.end()) distinct.push_back(std::move(word));
    }
    words.push_back(distinct.empty() ? "none" : fmt::to_string(fmt::join(distinct, "/")));
  }
  return words;
}

std::string Discrepancy::sentence(std::string_view source) const {
  return fmt::format("returns {} as {}, but {} {}", real, concerns, source, claimed);
}

std::string Discrepancy::brief(std::string_view source) const {
  return fmt::format("real {}, {} {}", real, source, claimed);
}

std::vector<Discrepancy> discrepancies(const ResultForms& real, const ResultForms& claimed) {
  std::vector<Discrepancy> found;
  for (std::size_t result = 0; result < std::max(real.size(), claimed.size()); ++result) {
    compare(result_at(real, result), result_at(claimed, result), result, found);
  }
  return found;
}

Outputs invoke_on(c10::Device device, const Trial& trial, const Tensors& tensors) {
  torch::jit::Stack stack = trial.arguments().stack(tensors);
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const bool left_out =
        tensors.empty() && stack[i].isNone() && trial.info().arguments[i].type.kind == TypeKind::Device;
    if (left_out || (stack[i].isDevice() && stack[i].toDevice().is_cpu())) stack[i] = device;
  }
  trial.subject().invoke(stack);
  return collect_outputs(stack, trial.slots(), tensors);
}

bool can_change_device(const Trial& trial) {
  return !trial.slots().empty() || std::ranges::any_of(trial.info().arguments, [](const Parameter& argument) {
    return argument.type.kind == TypeKind::Device;
  });
}

}  // namespace opvet
