// Asking the Meta key, and FakeTensorMode where there is one, what a call returns.
#pragma once

#include <optional>
#include <string>

#include "checker/core/trial.h"
#include "checker/dtype/inference.h"

namespace opvet {

struct Inference {
  enum class Answer : std::uint8_t {
    Inferred,
    Rejected,       ///< The kernel ran and raised.
    Missing,        ///< There is no kernel, for the operator or for one that it calls.
    ReadsMemory,    ///< A kernel registered for every device wanted the tensors' memory.
    DataDependent,  ///< The results' forms depend on values.
  };

  Answer answer = Answer::Inferred;
  ResultForms forms;
  std::string error;
  std::string lacking;  ///< The operator without a kernel, if the error names it.
  bool by_fake = false;

  bool inferred() const { return answer == Answer::Inferred; }
};

/// The Meta key's answer; failing that, the fake runner's. The call's tensors are all dense.
Inference infer(const Trial& trial);

/// The fake runner's answer alone; nothing if there is no runner.
std::optional<Inference> infer_by_fake(const Trial& trial);

/// Whether its tags say that the sizes of its results may depend on values.
bool is_tagged_data_dependent(const OperatorInfo& info);

}  // namespace opvet
