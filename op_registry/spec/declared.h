// From what an entry declares to the Claims that checks read.
#pragma once

#include <memory>
#include <string_view>

#include "op_registry/spec/spec_file.h"

namespace opvet {

/// `same_as(input)`, `dtype or promote_to_int64(self)`, `bool`. Throws ExpressionError.
DtypeRule parse_dtype_rule(std::string_view text);

/// The shape that `declaration` gives for these bound arguments. Names in it take their values from the
/// arguments' own shapes; if they can't, there is none. Throws InputError on a mistake in the declaration.
std::optional<Shape> declared_shape(const OperatorSpec& spec, const Definition& declaration,
                                    const OperatorInfo& info, const std::vector<Value>& values);

/// Adds what `spec` says of the operator to `claims`, over what was there.
void add_claims(Claims& claims, const std::shared_ptr<const OperatorSpec>& spec, const OperatorInfo& info);

}  // namespace opvet
