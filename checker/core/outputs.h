#pragma once

#include <ATen/core/ivalue.h>

#include <string>
#include <vector>

#include "checker/core/subject.h"

namespace opvet {

/// All that one execution produced, flattened.
struct Outputs {
  struct Place {
    int result = -1;   ///< The return value that holds it, or -1 for a written argument that isn't returned.
    int element = -1;  ///< Within a list.
    int slot = -1;     ///< The written argument that it is, or -1.
  };

  /// The returned tensors in order, undefined ones included, then the written arguments not among them.
  Tensors tensors;
  std::vector<Place> places;        ///< One for each tensor.
  std::vector<c10::IValue> others;  ///< Returned numbers, strings and the like.
};

/// `results` is the stack after the call, and `inputs` the tensors that were in the slots.
Outputs collect_outputs(const torch::jit::Stack& results, const std::vector<Slot>& slots,
                        const Tensors& inputs);

/// `output 0`, `output 1[2]`, or the name of a written argument that isn't returned.
std::string output_name(const Outputs::Place& place, const std::vector<Slot>& slots);

/// What the spec says of the output; the defaults if nothing.
const OutputClaims& output_claims(const Subject& subject, const Outputs::Place& place);

}  // namespace opvet
