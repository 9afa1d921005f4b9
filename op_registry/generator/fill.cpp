#include "op_registry/generator/fill.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "op_registry/draw.h"

namespace opvet {
namespace {

using Row = std::span<double>;

ValueRange range_of(Filling fill, bool integral, Extent extent) {
  const auto up_to = [](double low, std::int64_t high) {
    return ValueRange{low, std::max(low, static_cast<double>(high)), false};
  };
  switch (fill) {
    case Filling::Any: return {};
    case Filling::Positive: return {.low = integral ? 1.0 : 0.0};
    case Filling::Unit:
    case Filling::Simplex: return {0, 1, false};
    case Filling::AboveOne: return {.low = 1};
    case Filling::Zeros: return {0, 0, false};
    case Filling::Ones: return {1, 1, false};
    case Filling::Sorted: return integral ? up_to(0, extent.bound - 1) : ValueRange{.extremes = false};
    case Filling::Index: return up_to(0, extent.bound - 1);
    case Filling::Offsets:
    case Filling::Parts: return up_to(0, extent.total);
    case Filling::Lengths: return up_to(1, extent.bound);
    case Filling::Boxes: return {0, 2, false};
    case Filling::Matrix: return {-1, 1, false};
  }
  return {};
}

/// Even cuts for `check`, so that no part is empty without need.
void cut(Row row, Reach reach, double total, bool from_zero) {
  const auto parts = static_cast<double>(std::max<std::size_t>(row.size() - (from_zero ? 1 : 0), 1));
  std::ranges::sort(row);
  for (std::size_t i = 0; i < row.size(); ++i) {
    const double even = total * static_cast<double>(from_zero ? i : i + 1) / parts;
    row[i] = std::floor(reach == Reach::Small ? even : row[i]);
  }
  row.back() = total;
  if (from_zero) row.front() = 0;
}

void shape_box(Row row) {
  if (row.size() < 4) return;
  const Row box = row.last(4);
  if (row.size() == 5) row.front() = 0;
  box[0] /= 2;
  box[1] /= 2;
  box[2] = box[0] + (box[2] / 2) + 0.5;
  box[3] = box[1] + (box[3] / 2) + 0.5;
}

void shape_row(Row row, Reach reach, Filling fill, Extent extent) {
  const auto bound = static_cast<double>(std::max<std::int64_t>(extent.bound, 1));
  switch (fill) {
    case Filling::Index:
      // Distinct for `check`: writing twice to one place has no defined result.
      row[0] = std::floor(row[0]);
      for (std::size_t i = 1; i < row.size(); ++i) {
        row[i] = reach == Reach::Small ? std::fmod(row[i - 1] + bound - 1, bound) : std::floor(row[i]);
      }
      break;
    case Filling::Sorted: std::ranges::sort(row); break;
    case Filling::Offsets: cut(row, reach, static_cast<double>(extent.total), true); break;
    case Filling::Parts:
      cut(row, reach, static_cast<double>(extent.total), false);
      std::adjacent_difference(row.begin(), row.end(), row.begin());
      break;
    case Filling::Lengths:
      std::ranges::sort(row, std::greater{});
      row.front() = bound;
      break;
    case Filling::Simplex: {
      const double sum = std::accumulate(row.begin(), row.end(), 0.0);
      for (double& value : row) value = sum > 0 ? value / sum : 1.0 / static_cast<double>(row.size());
      break;
    }
    case Filling::Boxes: shape_box(row); break;
    default: break;
  }
}

/// Symmetric, with a dominant diagonal whose entries lie well apart.
void make_definite(std::span<double> matrix, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < i; ++j) matrix[(j * n) + i] = matrix[(i * n) + j];
    matrix[(i * n) + i] += static_cast<double>(n + 1 + (2 * i));
  }
}

}  // namespace

Elements draw_fill(Chooser& chooser, Reach reach, const TensorValue& tensor, Filling fill, Extent extent) {
  const DtypeKind kind = kind_of(tensor.dtype);
  const bool integral = holds_integers(tensor.dtype);
  const std::int64_t count = element_count(tensor.shape);
  Elements elements = draw_elements(chooser, reach, tensor.dtype, count, range_of(fill, integral, extent));
  if (count == 0 || kind == DtypeKind::Complex) return elements;
  std::visit(
      [&]<class T>(std::vector<T>& data) {
        // A mask for `check` selects something, and not everything.
        if (kind == DtypeKind::Bool && reach == Reach::Small && fill == Filling::Any) {
          data.back() = 0;
          data.front() = 1;
        }
        if (kind == DtypeKind::Bool || fill < Filling::Index) return;
        std::vector<double> values(data.begin(), data.end());
        const std::size_t rank = tensor.shape.size();
        const auto width = static_cast<std::size_t>(rank == 0 ? 1 : tensor.shape.back());
        const bool square =
            fill == Filling::Matrix && rank >= 2 && tensor.shape[rank - 2] == tensor.shape.back();
        for (std::size_t at = 0; at < values.size(); at += square ? width * width : width) {
          if (square) make_definite(Row(values).subspan(at, width * width), width);
          shape_row(Row(values).subspan(at, width), reach, fill, extent);
        }
        std::ranges::transform(values, data.begin(), [](double value) { return static_cast<T>(value); });
      },
      elements);
  return elements;
}

}  // namespace opvet
