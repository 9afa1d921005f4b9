// Between the model's values and libtorch's.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <optional>

#include "model/value.h"
#include "op_registry/operator_info.h"

namespace opvet {

c10::ScalarType to_torch(Dtype dtype);
std::optional<Dtype> from_torch(c10::ScalarType type);
c10::Layout to_torch(Layout layout);
Layout from_torch(c10::Layout layout);

/// `float32`; also for the dtypes that a call cannot hold.
std::string dtype_name(c10::ScalarType type);

/// CPU memory, filled with what lies between the elements of a strided tensor of this dtype.
c10::Storage make_storage(std::size_t bytes, Dtype dtype);

/// A CPU tensor with the value's data, strides, offset and bits, which does not require grad. It must have
/// data. Memory between its elements holds a fixed pattern. `storage`, if given, is large enough.
at::Tensor to_tensor(const TensorValue& value, const c10::Storage& storage = {});

/// Throws InputError for a tensor that a call cannot describe.
TensorValue from_tensor(const at::Tensor& tensor, bool with_data = true);

/// `type` tells an int from a dtype, a layout or a memory format. Throws InputError as `from_tensor` does.
Value from_ivalue(const c10::IValue& value, const Type& type, bool with_data = true);

/// For a value that holds no TensorValue. A number given for a Tensor becomes a wrapped number.
c10::IValue to_ivalue(const Value& value, const Type& type);

/// The call that these arguments make, one for each of the schema's, with tensors that share memory named so.
Call call_from_stack(const OperatorInfo& info, c10::ArrayRef<c10::IValue> arguments);

}  // namespace opvet
