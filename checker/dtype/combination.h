// The part of a call that can decide a result's dtype, and its form as the inputs of a row of the dtype
// table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "op_registry/operator_info.h"

namespace opvet {

struct Operand {
  /// The first three are PyTorch's promotion categories.
  enum class Form : std::uint8_t { Dimensioned, ZeroDim, Number, DtypeArgument };

  std::string argument;
  Form form = Form::Dimensioned;
  Dtype dtype = Dtype::Float32;  ///< A Python number is bool, int64, float64 or complex128.
  int element = -1;              ///< Within a list.
  bool is_default = false;       ///< A number of the same kind as the schema's default; rows leave it out.

  bool is_tensor() const { return form == Form::Dimensioned || form == Form::ZeroDim; }
};

struct Combination {
  std::vector<Operand> operands;
  std::optional<Dtype> default_dtype;
  std::optional<Dtype> autocast;
};

/// Whether numbers given for this argument take part in promotion, as those for an `int` or a `float` don't.
bool promotes_numbers(const Parameter& argument);

/// The dtype that stands for the kind of a number; nothing for other values.
std::optional<Dtype> number_dtype(const Value& value);

Combination combination_of(const OperatorInfo& info, const std::vector<Value>& values,
                           const Context& context);

/// `self=float16`, `other=int64[]`, `alpha=float`, `tensors=float16/float32`, `default=float64`.
std::vector<std::string> to_terms(const Combination& combination);

/// The inverse, less what terms leave out: default numbers, and where in a list each dtype was.
Combination from_terms(const OperatorInfo& info, const std::vector<std::string>& terms);

}  // namespace opvet
