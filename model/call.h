#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/invented.h"
#include "model/value.h"

namespace opvet {

enum class Origin : std::uint8_t { Given, Spec, Guessed };

/// The state around a call that its result may depend on.
struct Context {
  std::optional<std::uint64_t> seed;  ///< Absent: the run's.
  std::optional<Dtype> default_dtype;
  std::optional<Dtype> autocast;  ///< CPU autocast is on, with this lower-precision dtype.

  bool operator==(const Context&) const = default;
};

/// An immutable description of one call. Every execution builds fresh tensors from it.
struct Call {
  std::string op;  ///< `namespace::name.overload`; the unnamed overload has no suffix.
  std::vector<Value> args;
  std::vector<std::pair<std::string, Value>> kwargs;
  Context context;
  Origin origin = Origin::Given;  ///< A variant has that of the call that it was made from.
  Invented invented = Invented::Nothing;

  bool operator==(const Call&) const = default;
};

template <class F>
void for_each_tensor_of(const Call& call, const F& visit) {
  for (const Value& value : call.args) for_each_tensor(value, visit);
  for (const auto& [name, value] : call.kwargs) for_each_tensor(value, visit);
}

/// Where a call or an entry was written.
struct FileLine {
  std::string file;
  int line = 0;

  bool operator==(const FileLine&) const = default;
};

std::string_view name_of(Origin origin);

/// `mylib.ops:SwiGLU`, with one colon, names something in a Python module. It serves for patterns too.
bool is_python_name(std::string_view text);

/// `aten` of `aten::add`, and `mylib.ops` of `mylib.ops:SwiGLU`.
inline std::string_view namespace_of(std::string_view op) { return op.substr(0, op.find(':')); }

/// `aten::add` of `aten::add.Tensor`. A Python name has no overloads.
std::string_view base_name_of(std::string_view op);

/// `aten::add.Tensor` from that or from `torch.ops.aten.add.Tensor`; drops `.default`.
std::string canonical_operator_name(std::string_view text);

/// The elements of all the call's tensors, added up.
std::int64_t element_count(const Call& call);

}  // namespace opvet
