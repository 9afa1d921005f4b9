// The operators that libtorch's dispatcher holds. Nothing here runs one.
#pragma once

#include <string>
#include <vector>

#include "op_registry/operator_info.h"

namespace opvet {

/// Every operator with a schema, sorted.
std::vector<std::string> operator_names();

/// The overloads of `aten::add`, sorted.
std::vector<std::string> overloads_of(std::string_view base_name);

/// Null if there is none. The result stays valid for the life of the process.
const OperatorInfo* find_operator(std::string_view name);

/// Throws InputError with a suggestion if there is none.
const OperatorInfo& get_operator(std::string_view name);

/// Makes `find_operator` read the dispatcher anew, after kernels or operators were registered or removed.
void refresh_operators();

std::string torch_version();

}  // namespace opvet
