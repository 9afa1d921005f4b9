// The source of fresh arguments. A call's tensors are numbered in the schema's order, list elements one by
// one; a check takes fresh ones, swaps some for wrapped, dual or moved ones, and gets a stack back.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/stack.h>

#include <string>
#include <vector>

#include "op_registry/operator_info.h"

namespace opvet {

using Tensors = std::vector<at::Tensor>;

/// The place of one tensor in a call. A number that stands for a Tensor has none.
struct Slot {
  std::string name;  ///< `self`, `tensors[1]`
  std::size_t argument = 0;
  int element = -1;  ///< Within a list.
  bool written = false;
  bool is_out = false;
  bool requires_grad = false;  ///< As the call says.
  bool is_held = false;        ///< By a Module.
};

/// The slot's tensor among the bound values.
const TensorValue& tensor_at(const std::vector<Value>& values, const Slot& slot);
TensorValue& tensor_at(std::vector<Value>& values, const Slot& slot);

/// It is defined, strided and on the CPU, and its elements are plain numbers.
bool is_dense(const at::Tensor& tensor);

/// A dense tensor with the dtype, layout and bits of `original`, in other memory.
at::Tensor laid_out_like(const at::Tensor& original, c10::Storage storage);

/// The same values, layout and bits in new memory, for an execution that may change them.
at::Tensor fresh_copy(const at::Tensor& tensor);
Tensors fresh_copies(const Tensors& tensors);

/// The tensors that an operator's arguments have in these slots, and the reverse.
Tensors tensors_in(const torch::jit::Stack& stack, const std::vector<Slot>& slots);
void put_tensors(torch::jit::Stack& stack, const std::vector<Slot>& slots, const Tensors& tensors);

class Arguments {
 public:
  /// `values` are bound, and their tensors have data.
  Arguments(const OperatorInfo& info, const std::vector<Value>& values);

  const std::vector<Slot>& slots() const { return slots_; }

  /// For reading only: never hand these to the operator.
  const Tensors& originals() const { return originals_; }

  /// New tensors in new memory, aliased as the call says. None requires grad.
  Tensors fresh() const;

  /// The operator's arguments, with `tensors` in the slots.
  torch::jit::Stack stack(const Tensors& tensors) const;

 private:
  std::vector<Slot> slots_;
  Tensors originals_;
  torch::jit::Stack template_;
};

}  // namespace opvet
