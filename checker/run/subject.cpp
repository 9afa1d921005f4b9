#include "checker/run/subject.h"

#include "checker/run/reference.h"
#include "model/error.h"
#include "op_registry/tensors/handle.h"

namespace opvet {

Subject operator_subject(const OperatorInfo& info, Claims claims) {
  const std::optional<c10::OperatorHandle> handle = find_handle(info.name);
  if (!handle) throw InputError("unknown operator '" + info.name + "'");
  Subject subject{info, std::move(claims), handle,
                  [op = *handle](torch::jit::Stack& stack) { op.callBoxed(stack); }};
  try {
    if (!subject.claims.reference.empty()) subject.reference = find_reference(info, subject.claims.reference);
  } catch (const InputError& error) {
    subject.why_no_reference = error.what();
  }
  return subject;
}

Subject callable_subject(std::string name, const std::vector<std::string>& argument_names, Invoke invoke) {
  Subject subject;
  subject.info.name = std::move(name);
  for (const std::string& argument : argument_names) {
    subject.info.arguments.push_back({argument, Type{.kind = TypeKind::Any, .text = "Any"}});
  }
  subject.invoke = std::move(invoke);
  return subject;
}

}  // namespace opvet
