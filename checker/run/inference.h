// Asking the Meta key, and FakeTensorMode where there is one, what a call returns.
#pragma once

#include <optional>
#include <string>

#include "checker/run/forms.h"
#include "checker/run/trial.h"

namespace opvet {

struct Inference {
  enum class Answer : std::uint8_t {
    Inferred,
    Rejected,       ///< The kernel ran and raised.
    Missing,        ///< There is no kernel, for the operator or for one that it calls.
    ReadsMemory,    ///< A kernel wanted the tensors' memory.
    DataDependent,  ///< A kernel wanted their values.
  };

  Answer answer = Answer::Inferred;
  ResultForms forms;
  Raised raised;
  std::string lacking;  ///< The operator without a kernel, if the error names it.
  bool by_fake = false;

  bool inferred() const { return answer == Answer::Inferred; }
};

/// A Meta tensor with the dense one's dtype, layout and bits.
at::Tensor to_meta(const at::Tensor& tensor);

/// Whether the call can be made on Meta tensors at all.
bool can_infer(const Trial& trial);

/// The Meta key's answer; failing that, FakeTensorMode's.
Inference infer(const Trial& trial);

/// FakeTensorMode's answer alone; nothing without Python. It can overrule a wrong one of the Meta key: fake
/// tensors know their device, and Meta tensors don't.
std::optional<Inference> infer_by_fake(const Trial& trial);

/// Whether its tags say that the sizes of its results may depend on values.
bool is_tagged_data_dependent(const OperatorInfo& info);

}  // namespace opvet
