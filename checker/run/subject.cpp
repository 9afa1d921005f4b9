#include "checker/run/subject.h"

#include "model/error.h"
#include "op_registry/tensors/handle.h"

namespace opvet {

Subject operator_subject(const OperatorInfo& info, Claims claims) {
  const std::optional<c10::OperatorHandle> handle = find_handle(info.name);
  if (!handle) throw InputError("unknown operator '" + info.name + "'");
  return {info, std::move(claims), handle, [op = *handle](torch::jit::Stack& stack) { op.callBoxed(stack); }};
}

Subject callable_subject(std::string name, const std::vector<std::string>& argument_names,
                         std::function<void(torch::jit::Stack&)> invoke) {
  Subject subject;
  subject.info.name = std::move(name);
  for (const std::string& argument : argument_names) {
    subject.info.arguments.push_back({argument, Type{.kind = TypeKind::Any, .text = "Any"}});
  }
  subject.invoke = std::move(invoke);
  return subject;
}

}  // namespace opvet
