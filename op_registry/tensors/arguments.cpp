#include "op_registry/tensors/arguments.h"

#include <c10/core/CPUAllocator.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

template <class Values>
auto& find_tensor(Values& values, const Slot& slot) {
  auto& value = values.at(slot.argument);
  return std::get<TensorValue>(
      slot.element < 0 ? value : std::get<List>(value).at(static_cast<std::size_t>(slot.element)));
}

std::vector<Slot> find_slots(const OperatorInfo& info, const std::vector<Value>& values) {
  std::vector<Slot> slots;
  for (std::size_t argument = 0; argument < values.size(); ++argument) {
    const Parameter& parameter = info.arguments.at(argument);
    const auto add = [&](const Value& value, int element) {
      const auto* tensor = value.get_if<TensorValue>();
      if (tensor == nullptr) return;
      slots.push_back({element < 0 ? parameter.name : fmt::format("{}[{}]", parameter.name, element),
                       argument, element, parameter.written, parameter.is_out(), tensor->requires_grad,
                       parameter.is_held});
    };
    add(values[argument], -1);
    if (const auto* list = values[argument].get_if<List>()) {
      for (int element = 0; const Value& item : *list) add(item, element++);
    }
  }
  return slots;
}

c10::Storage copy_of(const c10::Storage& storage) {
  c10::Storage copy(c10::Storage::use_byte_size_t{}, static_cast<std::int64_t>(storage.nbytes()),
                    c10::GetCPUAllocator(), /*resizable=*/true);
  if (storage.nbytes() != 0) std::memcpy(copy.mutable_data(), storage.data(), storage.nbytes());
  return copy;
}

}  // namespace

bool is_dense(const at::Tensor& tensor) {
  return tensor.defined() && tensor.is_cpu() && tensor.layout() == c10::kStrided && !tensor.is_nested() &&
         !tensor.is_quantized() && tensor.has_storage();
}

at::Tensor laid_out_like(const at::Tensor& original, c10::Storage storage) {
  at::Tensor tensor =
      at::detail::make_tensor<c10::TensorImpl>(std::move(storage), original.key_set(), original.dtype());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(original.sizes(), original.strides(),
                                                      original.storage_offset());
  return tensor;
}

at::Tensor fresh_copy(const at::Tensor& tensor) {
  return is_dense(tensor) ? laid_out_like(tensor, copy_of(tensor.storage())) : tensor.clone();
}

Tensors fresh_copies(const Tensors& tensors) {
  Tensors copies;
  copies.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) {
    const auto shares = [&](const at::Tensor& other) {
      return is_dense(other) &&
             other.storage().unsafeGetStorageImpl() == tensor.storage().unsafeGetStorageImpl();
    };
    const bool may_share = is_dense(tensor) && !tensor.storage().unique();
    const auto first = may_share
                           ? static_cast<std::size_t>(std::ranges::find_if(tensors, shares) - tensors.begin())
                           : copies.size();
    copies.push_back(first < copies.size() ? laid_out_like(tensor, copies[first].storage())
                                           : fresh_copy(tensor));
  }
  return copies;
}

const TensorValue& tensor_at(const std::vector<Value>& values, const Slot& slot) {
  return find_tensor(values, slot);
}
TensorValue& tensor_at(std::vector<Value>& values, const Slot& slot) { return find_tensor(values, slot); }

Tensors tensors_in(const torch::jit::Stack& stack, const std::vector<Slot>& slots) {
  Tensors tensors;
  for (const Slot& slot : slots) {
    const c10::IValue& argument = stack[slot.argument];
    tensors.push_back(
        (slot.element < 0 ? argument : argument.toListRef()[static_cast<std::size_t>(slot.element)])
            .toTensor());
  }
  return tensors;
}

void put_tensors(torch::jit::Stack& stack, const std::vector<Slot>& slots, const Tensors& tensors) {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    c10::IValue& argument = stack[slots[i].argument];
    if (slots[i].element < 0) {
      argument = tensors[i];
    } else {
      argument.toList().set(static_cast<std::size_t>(slots[i].element), tensors[i]);
    }
  }
}

Arguments::Arguments(const OperatorInfo& info, const std::vector<Value>& values)
    : slots_(find_slots(info, values)) {
  std::map<std::string, c10::Storage> shared;
  for (const Slot& slot : slots_) {
    const TensorValue& tensor = tensor_at(values, slot);
    if (tensor.storage.empty()) continue;
    const std::size_t bytes = static_cast<std::size_t>(storage_extent(tensor)) * size_of(tensor.dtype);
    c10::Storage& storage = shared[tensor.storage];
    if (!storage || storage.nbytes() < bytes) storage = make_storage(bytes, tensor.dtype);
  }
  for (const Slot& slot : slots_) {
    const TensorValue& tensor = tensor_at(values, slot);
    originals_.push_back(to_tensor(tensor, shared[tensor.storage]));
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    template_.push_back(to_ivalue(values[i], info.arguments[i].type));
}

Tensors Arguments::fresh() const { return fresh_copies(originals_); }

torch::jit::Stack Arguments::stack(const Tensors& tensors) const {
  torch::jit::Stack stack = template_;
  // A kernel may take a list by value and change it, so each execution gets its own.
  for (c10::IValue& argument : stack) {
    if (argument.isList()) argument = argument.toList().copy();
  }
  put_tensors(stack, slots_, tensors);
  return stack;
}

}  // namespace opvet
