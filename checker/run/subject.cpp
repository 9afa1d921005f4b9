#include "checker/run/subject.h"

#include "checker/run/interpreter.h"
#include "checker/run/reference.h"
#include "model/error.h"
#include "model/text.h"
#include "op_registry/tensors/handle.h"

namespace opvet {

bool Subject::lacks_autograd_kernel() const {
  const c10::DispatchKey backend = c10::computeDispatchKey({}, c10::kStrided, device.value_or(c10::kCPU));
  const c10::DispatchKey own = c10::getAutogradKeyFromBackend(c10::toBackendComponent(backend));
  return handle && !info.is_composite() && !info.has_kernel("Autograd") &&
         !handle->hasKernelForDispatchKey(own);
}

void adopt_claims(Subject& subject, Claims claims) {
  subject.claims = std::move(claims);
  for (Parameter& argument : subject.info.arguments)
    argument.written = argument.written || has(subject.claims.written, without_element(argument.name));
  try {
    if (!subject.claims.reference.empty())
      subject.reference = find_reference(subject.info, subject.claims.reference);
  } catch (const InputError& error) {
    subject.why_no_reference = error.what();
  }
}

Subject operator_subject(const OperatorInfo& info, Claims claims) {
  Subject subject{.info = info, .handle = find_handle(info.name)};
  if (subject.handle) {
    subject.invoke = [op = *subject.handle](torch::jit::Stack& stack) { op.callBoxed(stack); };
  } else if (info.is_python() && interpreter().find_subject != nullptr) {
    subject.invoke = interpreter().find_subject(info);
  } else {
    throw InputError("unknown operator '" + info.name + "'");
  }
  adopt_claims(subject, std::move(claims));
  return subject;
}

Subject callable_subject(std::string name, const std::vector<std::string>& argument_names, Invoke invoke) {
  Subject subject;
  subject.info.name = std::move(name);
  for (const std::string& argument : argument_names) {
    subject.info.arguments.push_back(
        {argument, Type{.kind = TypeKind::Any, .text = "Any", .is_loose = true}});
  }
  subject.invoke = std::move(invoke);
  return subject;
}

}  // namespace opvet
