#pragma once

#include <ATen/core/ivalue.h>

#include <string>
#include <vector>

#include "checker/run/subject.h"

namespace opvet {

/// All that one execution produced, flattened. Derivatives may follow, each order after the one below it.
struct Outputs {
  enum class Kind : std::uint8_t { Result, Tangent, Gradient, SecondGradient };

  struct Place {
    int result = -1;   ///< The return value that holds it, or -1 for a written argument that isn't returned.
    int element = -1;  ///< Within a list.
    int slot = -1;     ///< The written argument that it is, or the argument whose gradient it is, or -1.
    Kind kind = Kind::Result;
  };

  /// The returned tensors in order, undefined ones included, then the written arguments not among them.
  Tensors tensors;
  std::vector<Place> places;        ///< One for each tensor.
  std::vector<c10::IValue> others;  ///< Returned numbers, strings and the like.

  bool empty() const { return tensors.empty() && others.empty(); }
  void add(at::Tensor tensor, Place place) {
    tensors.push_back(std::move(tensor));
    places.push_back(place);
  }
};

/// `results` is the stack after the call, and `inputs` the tensors that were in the slots.
Outputs collect_outputs(const torch::jit::Stack& results, const std::vector<Slot>& slots,
                        const Tensors& inputs);

/// The same values in memory of their own, which no later execution can overwrite.
Outputs copy_of(Outputs outputs);

/// `output 0`, `output 1[2]`, the name of a written argument that isn't returned, or `gradient of x`.
std::string output_name(const Outputs::Place& place, const std::vector<Slot>& slots);

/// What the spec says of the output; the defaults if nothing.
const OutputClaims& output_claims(const Subject& subject, const Outputs::Place& place);

/// `tensors` from `tensors[1]`. A finding concerns the whole list, so that its id doesn't depend on the call.
std::string without_element(std::string name);

}  // namespace opvet
