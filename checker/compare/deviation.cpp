#include "checker/compare/deviation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace opvet {
namespace {

constexpr double kRuinedShare = 0.25;
constexpr std::ptrdiff_t kLeastRuined = 4;
constexpr std::size_t kMostMapRows = 16;
constexpr std::size_t kMostMapColumns = 64;

std::vector<std::size_t> beyond(const Numbers& errors, const Numbers& bounds) {
  std::vector<std::size_t> elements;
  Numbers largest_errors;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] <= bounds[i]) continue;
    elements.push_back(i);
    largest_errors.push_back(errors[i]);
  }
  if (elements.empty() || std::ranges::max(largest_errors) > std::ranges::max(bounds)) return elements;
  Numbers largest_bounds(elements.size());
  std::ranges::partial_sort_copy(bounds, largest_bounds, std::greater());
  std::ranges::sort(largest_errors, std::greater());
  if (std::ranges::equal(largest_errors, largest_bounds, std::less_equal())) elements.clear();
  return elements;
}

double root_mean_square(const Numbers& numbers) {
  double squares = 0;
  for (const double number : numbers) squares += std::isfinite(number) ? number * number : 0;
  return std::sqrt(squares / static_cast<double>(std::max<std::size_t>(numbers.size(), 1)));
}

double without_sign_of_nan(double number) { return std::isnan(number) ? std::abs(number) : number; }

Shape index_of(std::size_t element, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t d = shape.size(); d-- > 0;) {
    index[d] = static_cast<std::int64_t>(element) % shape[d];
    element /= static_cast<std::size_t>(shape[d]);
  }
  return index;
}

/// `, all in row 1 and from column 128 on`, or nothing if they are all over the tensor.
std::string whereabouts(const std::vector<Shape>& indices, const Shape& shape) {
  std::vector<std::string> limits;
  for (std::size_t d = 0; indices.size() > 1 && d < shape.size(); ++d) {
    const auto along = [d](const Shape& index) { return index[d]; };
    const std::int64_t first = along(std::ranges::min(indices, {}, along));
    const std::int64_t last = along(std::ranges::max(indices, {}, along));
    const auto place = [&](std::int64_t position) {
      if (shape.size() == 1) return fmt::format("element {}", position);
      if (d + 2 >= shape.size())
        return fmt::format("{} {}", d + 1 == shape.size() ? "column" : "row", position);
      return fmt::format("place {} of dimension {}", position, d);
    };
    if (first == 0 && last + 1 == shape[d]) continue;
    if (first == last) {
      limits.push_back("in " + place(first));
    } else if (last + 1 == shape[d]) {
      limits.push_back(fmt::format("from {} on", place(first)));
    } else {
      limits.push_back(first == 0 ? "before " + place(last + 1)
                                  : fmt::format("from {} to {}", place(first), last));
    }
  }
  return limits.empty() ? "" : fmt::format(", all {}", fmt::join(limits, " and "));
}

}  // namespace

std::vector<std::size_t> Deviation::offenders() const { return beyond(errors, bounds); }

bool Deviation::has_exact_numbers() const {
  return std::ranges::any_of(exact, [](double one) { return !std::isnan(one); });
}

bool Deviation::would_pass_zeros() const {
  Numbers sizes(exact.size());
  std::ranges::transform(exact, sizes.begin(),
                         [](double one) { return std::isfinite(one) ? std::abs(one) : 0; });
  return beyond(sizes, bounds).empty();
}

double Deviation::typical_size() const { return root_mean_square(exact); }

bool Deviation::is_ruined() const {
  const double size = typical_size();
  const auto is_far = [&](double error) { return std::isfinite(error) && error > kRuinedShare * size / 2; };
  return std::ranges::count_if(errors, is_far) >= kLeastRuined &&
         root_mean_square(errors) > kRuinedShare * size;
}

bool Deviation::has_only_negated_vectors() const {
  if (shape.size() < 2 || actual.empty()) return false;
  const std::size_t parts = actual.size() / static_cast<std::size_t>(element_count(shape));
  const auto width = static_cast<std::size_t>(shape.back());
  const auto height = static_cast<std::size_t>(shape[shape.size() - 2]);
  const auto holds = [&](bool of_columns) {
    std::set<std::size_t> not_right;
    std::set<std::size_t> not_negated;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const std::size_t row = i / parts / width;
      const std::size_t vector = of_columns ? (row / height * width) + (i / parts % width) : row;
      if (errors[i] > bounds[i]) not_right.insert(vector);
      if (!(std::abs(actual[i] + exact[i]) <= bounds[i])) not_negated.insert(vector);
    }
    return std::ranges::none_of(not_right, [&](std::size_t vector) { return not_negated.contains(vector); });
  };
  return (height > 1 && holds(/*of_columns=*/true)) || (width > 1 && holds(/*of_columns=*/false));
}

std::size_t Deviation::worst_of(const std::vector<std::size_t>& elements) const {
  return std::ranges::max(elements, {}, [&](std::size_t i) { return errors[i] - bounds[i]; });
}

std::string Deviation::describe(const std::vector<std::size_t>& elements) const {
  const auto count = static_cast<std::size_t>(element_count(shape));
  const std::size_t parts = actual.size() / count;  // Two if it is complex.
  std::vector<Shape> indices;
  for (const std::size_t element : elements) indices.push_back(index_of(element / parts, shape));
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  const std::size_t worst = worst_of(elements);
  const std::string values =
      fmt::format("{}is {:.7g}, not {:.7g}{}",
                  parts == 1       ? "it "
                  : worst % 2 == 0 ? "the real part "
                                   : "the imaginary part ",
                  without_sign_of_nan(actual[worst]), without_sign_of_nan(exact[worst]),
                  bounds[worst] == 0 ? "" : fmt::format(" ± {:.2g}", bounds[worst]));
  if (count == 1) return "is off: " + values;
  return fmt::format("is off in {} of {} elements{}: at [{}] {}", indices.size(), count,
                     whereabouts(indices, shape), fmt::join(index_of(worst / parts, shape), ", "), values);
}

ErrorMap Deviation::map_of(const std::vector<std::size_t>& elements) const {
  const auto count = static_cast<std::size_t>(element_count(shape));
  if (count < 2) return {};
  const auto width = static_cast<std::size_t>(shape.back());
  const std::size_t height = count / width;
  const std::size_t rows = std::min(height, kMostMapRows);
  const std::size_t columns = std::min(width, kMostMapColumns);
  std::vector<bool> is_off(count);
  for (const std::size_t number : elements) is_off[number / (actual.size() / count)] = true;
  std::vector<std::size_t> all(rows * columns);
  std::vector<std::size_t> off(rows * columns);
  for (std::size_t element = 0; element < count; ++element) {
    const std::size_t block =
        (element / width * rows / height * columns) + (element % width * columns / width);
    ++all[block];
    off[block] += is_off[element] ? 1 : 0;
  }
  ErrorMap map{shape, std::vector<std::string>(rows)};
  for (std::size_t block = 0; block < all.size(); ++block)
    map.rows[block / columns] +=
        std::string_view(".123456789").at(((9 * off[block]) + all[block] - 1) / all[block]);
  return map;
}

}  // namespace opvet
