// What an operator did with each combination of dtypes that was tried.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/dtype.h"

namespace opvet {

enum class Support : std::uint8_t { Untried, Yes, No };

/// A tensor, a number or a dtype argument, as far as it can decide a result's dtype.
struct DtypeTerm {
  /// The first three are PyTorch's promotion categories.
  enum class Form : std::uint8_t { Dimensioned, ZeroDim, Number, DtypeArgument };

  std::string argument;
  Form form = Form::Dimensioned;
  Dtype dtype = Dtype::Float32;  ///< A Python number is bool, int64, float64 or complex128.
  int element = -1;              ///< Within a list.
  bool is_default = false;       ///< A number of the same kind as the schema's default; rows leave it out.

  bool is_tensor() const { return form == Form::Dimensioned || form == Form::ZeroDim; }
  bool operator==(const DtypeTerm&) const = default;
};

struct Combination {
  std::vector<DtypeTerm> terms;
  std::optional<Dtype> default_dtype;
  std::optional<Dtype> autocast;

  bool operator==(const Combination&) const = default;
};

struct DtypeRow {
  /// The combination, as `argument=dtype` terms: `self=float16`, `other=int64[]` (0-dim), `alpha=float`
  /// (a Python scalar), `dtype=float64`, `default=float64`.
  std::vector<std::string> inputs;
  Support forward = Support::Untried;
  Support backward = Support::Untried;
  std::vector<std::string> real;  ///< One dtype for each output tensor.
  /// What each source (`meta`, `declared`, a device's name) says of the same outputs.
  std::map<std::string, std::vector<std::string>> inferred;
  Combination combination;  ///< What `inputs` spells. Reports leave it out.

  bool operator==(const DtypeRow&) const = default;
};

struct DtypeTable {
  std::vector<DtypeRow> rows;
  std::vector<std::string> rules;  ///< For each output, the kind of rule declared or observed; may be empty.
  std::map<std::string, std::string> autocast;  ///< Autocast dtype to the policy observed.

  bool operator==(const DtypeTable&) const = default;
};

/// Rows with the same inputs become one: support wins over rejection, and a mismatch over agreement.
void merge(DtypeTable& into, DtypeTable part);

}  // namespace opvet
