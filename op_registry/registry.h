// The operators that libtorch's dispatcher holds, and the Python subjects. Nothing here runs one.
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

/// Where `module:name` is looked up. The Python door supplies it.
struct PythonSubjects {
  /// Throws InputError, as the next does.
  OperatorInfo (*describe)(const std::string& name) = nullptr;
  std::vector<std::string> (*matching)(const std::string& pattern) = nullptr;
};

void set_python_subjects(const PythonSubjects& subjects);

/// The subject that the pattern names, or the Functions that its wildcards match. Under `python -m opvet`,
/// throws InputError if there is none. Without Python there never is.
std::vector<std::string> python_subjects_matching(const std::string& pattern);

std::string torch_version();

}  // namespace opvet
