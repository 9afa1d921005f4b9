#include "checker/variants/extents.h"

#include <algorithm>
#include <numeric>

#include "op_registry/binding.h"
#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

using Integers = std::vector<std::int64_t>;

bool holds_offsets(const Parameter& argument) {
  return any_among(words_of(argument.name), "offset offsets cumsum indptr cu");
}

std::optional<std::int64_t> rows_in(const OperatorInfo& info, const std::vector<Value>& values) {
  std::optional<std::int64_t> rows;
  for (std::size_t i = 0; i < values.size(); ++i) {
    for_each_tensor(values[i], [&](const TensorValue& tensor) {
      if (!rows && !tensor.shape.empty() && !is_extent(info.arguments[i], tensor))
        rows = tensor.shape.front();
    });
  }
  return rows;
}

/// Runs of nearly equal length.
void fit(Integers& numbers, bool are_offsets, std::int64_t rows) {
  const std::int64_t runs = std::ssize(numbers) - (are_offsets ? 1 : 0);
  if (runs < 1) return;
  const bool fits = are_offsets
                        ? numbers.front() == 0 && numbers.back() == rows && std::ranges::is_sorted(numbers)
                        : std::reduce(numbers.begin(), numbers.end(), 0.0) == static_cast<double>(rows);
  for (std::int64_t i = 0; !fits && i < std::ssize(numbers); ++i) {
    const std::int64_t start = rows * i / runs;
    numbers[static_cast<std::size_t>(i)] = are_offsets ? start : (rows * (i + 1) / runs) - start;
  }
}

}  // namespace

bool is_extent(const Parameter& argument, const TensorValue& tensor) {
  return kind_of(tensor.dtype) == DtypeKind::Integer &&
         (holds_offsets(argument) || any_among(words_of(argument.name), "lengths seqlens splits"));
}

std::optional<Call> with_fitting_extents(const OperatorInfo& info, const Call& call) {
  const std::vector<Value> given = bind_call(info, call);
  std::vector<Value> values = given;
  const std::optional<std::int64_t> rows = rows_in(info, values);
  for (std::size_t i = 0; rows && i < values.size(); ++i) {
    for_each_tensor(values[i], [&](TensorValue& tensor) {
      if (is_extent(info.arguments[i], tensor) && tensor.shape.size() == 1 && tensor.data)
        fit(std::get<Integers>(tensor.data.edit()), holds_offsets(info.arguments[i]), *rows);
    });
  }
  if (values == given) return std::nullopt;
  Call fitting = make_call(info, std::move(values), call.origin, call.context);
  fitting.invented = call.invented;
  return fitting;
}

}  // namespace opvet
