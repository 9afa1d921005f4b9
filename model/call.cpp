#include "model/call.h"

#include <algorithm>

#include "model/limits.h"
#include "model/text.h"

namespace opvet {

std::string_view name_of(Origin origin) {
  switch (origin) {
    case Origin::Spec: return "spec";
    case Origin::Guessed: return "guessed";
    default: return "given";
  }
}

bool is_python_name(std::string_view text) { return std::ranges::count(text, ':') == 1; }

std::string_view base_name_of(std::string_view op) {
  return is_python_name(op) ? op : op.substr(0, op.find('.'));
}

std::string canonical_operator_name(std::string_view text) {
  constexpr std::string_view kPrefix = "torch.ops.";
  constexpr std::string_view kSuffix = ".default";
  text = trim(text);
  if (is_python_name(text)) return std::string(text);
  if (text.starts_with(kPrefix)) text.remove_prefix(kPrefix.size());
  std::string name(text);
  const std::size_t dot = name.find('.');
  if (name.find("::") == std::string::npos && dot != std::string::npos) name.replace(dot, 1, "::");
  if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  return name;
}

std::int64_t element_count(const Call& call) {
  std::int64_t count = 0;
  const auto add = [&](const TensorValue& tensor) {
    count += std::min(element_count(tensor.shape), kMaxElements + 1);
  };
  for_each_tensor_of(call, add);
  return count;
}

}  // namespace opvet
