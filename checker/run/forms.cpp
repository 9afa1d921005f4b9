#include "checker/run/forms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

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

}  // namespace

std::string TensorForm::dtype_word() const { return is_none() ? "none" : dtype_name(dtype); }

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
      std::string word = form.dtype_word();
      if (std::ranges::find(distinct, word) == distinct.end()) distinct.push_back(std::move(word));
    }
    words.push_back(distinct.empty() ? "none" : fmt::to_string(fmt::join(distinct, "/")));
  }
  return words;
}

}  // namespace opvet
