// The one visitor over the tensors in a dispatcher value: a tensor, a list, or a list of optional tensors.
#pragma once

#include <ATen/core/ivalue.h>

#include <algorithm>

namespace opvet {

/// Calls `visit(tensor, element)` on each tensor, undefined ones too. `element` is -1 outside a list.
template <class F>
void for_each_tensor_in(const c10::IValue& value, const F& visit) {
  if (value.isTensor()) {
    visit(value.toTensor(), -1);
  } else if (value.isList()) {
    int element = 0;
    for (const c10::IValue& item : value.toListRef()) {
      if (item.isTensor()) visit(item.toTensor(), element);
      ++element;
    }
  }
}

/// Replaces each defined tensor by `change(tensor)`. A list is shared with its caller, so it is copied.
template <class F>
void map_tensors_in(c10::IValue& value, const F& change) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) value = change(value.toTensor());
  } else if (value.isList() && std::ranges::any_of(value.toListRef(), &c10::IValue::isTensor)) {
    c10::impl::GenericList list(value.toList().elementType());
    list.reserve(value.toListRef().size());
    for (c10::IValue item : value.toListRef()) {
      map_tensors_in(item, change);
      list.push_back(std::move(item));
    }
    value = list;
  }
}

}  // namespace opvet
