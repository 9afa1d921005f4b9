// What an operator did with each combination of dtypes that was tried.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace opvet {

enum class Support : std::uint8_t { Untried, Yes, No };

struct DtypeRow {
  /// The combination, as `argument=dtype` terms: `self=float16`, `other=int64[]` (0-dim), `alpha=float`
  /// (a Python scalar), `dtype=float64`, `default=float64`.
  std::vector<std::string> inputs;
  Support forward = Support::Untried;
  Support backward = Support::Untried;
  std::vector<std::string> real;  ///< One dtype for each output tensor.
  /// What each source (`meta`, `declared`, a device's name) says of the same outputs.
  std::map<std::string, std::vector<std::string>> inferred;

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
