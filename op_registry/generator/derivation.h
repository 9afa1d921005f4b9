// The `out=`, in-place, `_foreach` and backward forms of an operator take their calls from it. Which operator
// that is, and where each argument comes from, is read off the names and schemas.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_registry/operator_info.h"

namespace opvet {

/// Where one argument's value comes from.
struct Source {
  enum class Kind : std::uint8_t {
    Argument,    ///< The base's argument `index`.
    EachCall,    ///< A list of that argument's values in several calls of the base.
    ZeroDim,     ///< That argument's first element, as a 0-dim tensor.
    ShapeOf,     ///< That argument's shape.
    SizeOf,      ///< Its size along `axis`.
    DtypeOf,     ///< Its dtype.
    Output,      ///< The base's output `index`.
    LikeOutput,  ///< Other data in that output's shape and dtype: an `out`, or a gradient.
    Constant,
  };

  Kind kind = Kind::Constant;
  std::size_t index = 0;
  std::size_t axis = 0;
  Value constant;
};

struct Derivation {
  const OperatorInfo* base = nullptr;
  std::vector<Source> sources;  ///< By argument.
  /// A valid call of the base gives a valid call. Otherwise some argument's meaning was guessed.
  bool exact = true;

  bool uses(Source::Kind kind) const;
};

/// Nothing if the operator is no such form, or its base has no matching overload. Runs no operator.
std::optional<Derivation> derivation_of(const OperatorInfo& info);

}  // namespace opvet
