// The functions of the spec language that give a tensor its values, or read it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "op_registry/spec/evaluator.h"
#include "op_registry/spec/functions.h"

namespace opvet {
namespace {

using Complex = std::complex<double>;

bool is_complex(const TensorValue& tensor) { return kind_of(tensor.dtype) == DtypeKind::Complex; }

/// The first argument's dtype and shape, without values.
TensorValue blank(const Invocation& call) {
  const TensorValue& tensor = as_tensor(call.args[0]);
  return {.dtype = tensor.dtype, .shape = tensor.shape};
}

/// The first argument, with values within `range` if it had none.
TensorValue filled(Invocation& call, const ValueRange& range = {.extremes = false}) {
  TensorValue tensor = as_tensor(call.args[0]);
  if (!tensor.data) call.evaluator.dice().fill(tensor, range);
  return tensor;
}

std::vector<Complex> numbers_of(const TensorValue& tensor) {
  std::vector<Complex> numbers(element_count(tensor.shape));
  if (!tensor.data) return numbers;
  const std::size_t step = is_complex(tensor) ? 2 : 1;
  std::visit(
      [&](const auto& data) {
        for (std::size_t i = 0; i < numbers.size(); ++i) {
          numbers[i] = {static_cast<double>(data[i * step]),
                        step == 2 ? static_cast<double>(data[(2 * i) + 1]) : 0};
        }
      },
      *tensor.data);
  return numbers;
}

TensorValue with_numbers(TensorValue tensor, const std::vector<Complex>& numbers) {
  const Dtype dtype = tensor.dtype;
  std::vector<double> data;
  for (const Complex number : numbers) {
    data.push_back(number.real());
    if (is_complex(tensor)) data.push_back(number.imag());
  }
  tensor.data = std::move(data);
  if (is_inexact(dtype)) return tensor;
  tensor.dtype = Dtype::Float64;
  return with_dtype(std::move(tensor), dtype);
}

TensorValue with_list(TensorValue tensor, const List& values) {
  if (std::ssize(values) != element_count(tensor.shape)) {
    throw ExpressionError(fmt::format("{} values cannot fill {}", values.size(), describe(tensor)));
  }
  if (tensor.dtype == Dtype::Int64 && std::ranges::all_of(values, &Value::is<std::int64_t>)) {
    tensor.data = as_integers(values);  // A double would round the largest.
    return tensor;
  }
  std::vector<Complex> numbers;
  for (const Value& value : values) numbers.emplace_back(as_real(value));
  return with_numbers(std::move(tensor), numbers);
}

TensorValue within(Invocation& call, double low, double high) {
  TensorValue tensor = blank(call);
  const bool possible = low <= high && (low < high || std::isfinite(low)) &&
                        (is_inexact(tensor.dtype) || std::ceil(low) <= std::floor(high));
  if (possible) {
    call.evaluator.dice().fill(tensor, {.low = low, .high = high});
    return tensor;
  }
  if (element_count(tensor.shape) > 0) throw DeadEnd(fmt::format("the range {}..{} is empty", low, high));
  return with_numbers(tensor, {});
}

Value columns(Invocation& call) {
  const TensorValue tensor = blank(call);
  List values;
  call.evaluator.with_element_dice([&] {
    while (std::ssize(values) < element_count(tensor.shape)) {
      List row;
      for (const Expression& column : call.deferred)
        row.push_back(call.evaluator.evaluate_with("row", row, column));
      std::ranges::move(row, std::back_inserter(values));
    }
  });
  if (call.deferred.size() > 1 &&
      (tensor.shape.empty() || tensor.shape.back() != std::ssize(call.deferred))) {
    throw ExpressionError(fmt::format("{} does not have {} columns", describe(tensor), call.deferred.size()));
  }
  return with_list(tensor, values);
}

Value below(Invocation& call) {
  const TensorValue tensor = blank(call);
  const std::int64_t bound = as_integer(call.args[1]);
  List indices(element_count(tensor.shape));
  if (bound <= 0 && !indices.empty()) throw DeadEnd(fmt::format("no index is below {}", bound));
  Random random(call.evaluator.dice().chooser().below(1U << 10U));
  for (Value& index : indices) index = static_cast<std::int64_t>(random.below(bound));
  return with_list(tensor, indices);
}

Value sorted(Invocation& call) {
  if (call.args[0].is<List>()) {
    Shape integers = as_integers(call.args[0]);
    std::ranges::sort(integers);
    return list_of(integers);
  }
  const TensorValue tensor = filled(call);
  std::vector<Complex> numbers = numbers_of(tensor);
  const std::int64_t length = tensor.shape.empty() ? 1 : tensor.shape.back();
  for (auto row = numbers.begin(); row != numbers.end(); row += length) {
    std::sort(row, row + length,
              [](Complex a, Complex b) { return std::is_lt(std::strong_order(a.real(), b.real())); });
  }
  return with_numbers(tensor, numbers);
}

Value tolist(Invocation& call) {
  const TensorValue tensor = filled(call);
  if (!tensor.data) return List{};
  return std::visit([](const auto& data) { return List(data.begin(), data.end()); }, *tensor.data);
}

Value contiguous(Invocation& call) {
  TensorValue tensor = as_tensor(call.args[0]);
  tensor.strides = contiguous_strides(tensor.shape);
  tensor.offset = 0;
  return tensor;
}

Value to(Invocation& call) {
  if (!call.args[1].is<Dtype>())
    throw ExpressionError(fmt::format("expected a dtype, got {}", describe(call.args[1])));
  return with_dtype(filled(call), std::get<Dtype>(call.args[1]));
}

/// One element of a matrix.
struct Cell {
  Complex value;
  Complex mirror;  ///< The transpose's element, if the matrix is square.
  std::int64_t row, column, longer_side;
};

Complex hermitian(const Cell& cell) {
  if (cell.row == cell.column) return cell.value.real();
  return cell.row > cell.column ? cell.value : std::conj(cell.mirror);
}

/// A diagonal that outweighs the rest and grows, so that eigenvalues and singular values lie well apart.
Complex dominant(const Cell& cell) {
  const Complex small = cell.value / static_cast<double>(2 * std::max<std::int64_t>(cell.longer_side, 2));
  return cell.row == cell.column ? (small / 8.0) + (static_cast<double>(3 + cell.row) / 2) : small;
}

Complex definite(const Cell& cell) {
  Cell symmetric = cell;
  symmetric.value = hermitian(cell);
  return dominant(symmetric);
}

Complex lower(const Cell& cell) { return cell.row >= cell.column ? cell.value : 0; }
Complex upper(const Cell& cell) { return cell.row <= cell.column ? cell.value : 0; }

template <Complex (*Rule)(const Cell&), bool Square = false>
Value matrices(Invocation& call) {
  const Shape shape = as_tensor(call.args[0]).shape;
  if (shape.size() < 2 || (Square && shape.back() != shape[shape.size() - 2])) {
    throw ExpressionError(
        fmt::format("expected {}matrices, got {}", Square ? "square " : "", describe(call.args[0])));
  }
  const TensorValue tensor = filled(call, {.low = -2, .high = 2});
  const std::int64_t rows = shape[shape.size() - 2];
  const std::int64_t width = shape.back();
  const std::vector<Complex> before = numbers_of(tensor);
  std::vector<Complex> after(before.size());
  for (std::int64_t i = 0; i < std::ssize(after); ++i) {
    const std::int64_t row = i / width % rows;
    const std::int64_t column = i % width;
    const std::int64_t mirror = Square ? i + ((column - row) * (width - 1)) : i;
    after[i] = Rule({before[i], before[mirror], row, column, std::max(rows, width)});
  }
  return with_numbers(tensor, after);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"between", 3, 3,
     [](Invocation& call) -> Value { return within(call, as_real(call.args[1]), as_real(call.args[2])); }},
    {"below", 2, 2, below},
    {"values", 2, 2, columns, 1},
    {"columns", 2, Function::kMany, columns, 1},
    {"data", 2, 2, [](Invocation& call) -> Value { return with_list(blank(call), as_list(call.args[1])); }},
    {"ordinary", 1, 1, [](Invocation& call) -> Value { return filled(call); }},
    {"sorted", 1, 1, sorted},
    {"symmetric", 1, 1, matrices<hermitian, true>},
    {"positive_definite", 1, 1, matrices<definite, true>},
    {"full_rank", 1, 1, matrices<dominant>},
    {"lower", 1, 1, matrices<lower>},
    {"upper", 1, 1, matrices<upper>},
    {"contiguous", 1, 1, contiguous},
    {"like", 1, 1, [](Invocation& call) -> Value { return blank(call); }},
    {"to", 2, 2, to},
    {"tolist", 1, 1, tolist},
    {"dtype", 1, 1, [](Invocation& call) -> Value { return blank(call).dtype; }},
    {"ndim", 1, 1, [](Invocation& call) -> Value { return std::ssize(blank(call).shape); }},
    {"numel", 1, 1, [](Invocation& call) -> Value { return element_count(blank(call).shape); }},
});

}  // namespace

std::span<const Function> tensor_functions() { return kFunctions; }

}  // namespace opvet
