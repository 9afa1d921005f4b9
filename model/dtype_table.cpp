#include "model/dtype_table.h"

#include <algorithm>

namespace opvet {
namespace {

void merge(Support& into, Support part) {
  if (into == Support::Untried || part == Support::Yes) into = part;
}

bool has_mismatch(const DtypeRow& row) {
  return !row.real.empty() &&
         std::ranges::any_of(row.inferred, [&](const auto& source) { return source.second != row.real; });
}

void merge(DtypeRow& into, DtypeRow part) {
  merge(into.forward, part.forward);
  merge(into.backward, part.backward);
  if (into.real.empty() || part.real.empty() || into.real == part.real) {
    if (into.real.empty()) into.real = std::move(part.real);
    for (auto& [source, dtypes] : part.inferred) {
      const auto [kept, added] = into.inferred.try_emplace(source, dtypes);
      if (!added && kept->second == into.real) kept->second = std::move(dtypes);
    }
  } else if (has_mismatch(part) && !has_mismatch(into)) {
    // Other arguments changed the result, so only these inferred dtypes belong with these real ones.
    into.real = std::move(part.real);
    into.inferred = std::move(part.inferred);
  }
}

}  // namespace

void merge(DtypeTable& into, DtypeTable part) {
  for (DtypeRow& row : part.rows) {
    const auto same = std::ranges::find(into.rows, row.inputs, &DtypeRow::inputs);
    if (same == into.rows.end()) {
      into.rows.push_back(std::move(row));
    } else {
      merge(*same, std::move(row));
    }
  }
  if (into.rules.empty()) into.rules = std::move(part.rules);
  into.autocast.merge(part.autocast);
}

}  // namespace opvet
