#include "checker/compare/forms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

namespace opvet {
namespace {

using In = Discrepancy::In;
using Forms = std::span<const TensorForm>;

/// A lone undefined tensor is None.
Forms result_at(const ResultForms& forms, std::size_t result) {
  if (result >= forms.size() || (forms[result].size() == 1 && forms[result][0].is_none())) return {};
  return forms[result];
}

std::string count_text(std::size_t count) {
  return count == 0 ? "no tensor" : count == 1 ? "one tensor" : fmt::format("{} tensors", count);
}

std::string list_text(std::string_view what, const Shape& numbers) {
  std::vector<std::string> words;
  for (const std::int64_t number : numbers) words.push_back(number < 0 ? "?" : std::to_string(number));
  return fmt::format("{} [{}]", what, fmt::join(words, ", "));
}

bool sizes_agree(const Shape& real, const Shape& claimed) {
  return std::ranges::equal(real, claimed,
                            [](std::int64_t size, std::int64_t claim) { return claim < 0 || claim == size; });
}

bool strides_agree(const Shape& sizes, const Shape& real, const Shape& claimed) {
  if (element_count(sizes) == 0 || claimed.size() != sizes.size()) return true;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 1 && claimed[i] >= 0 && real[i] != claimed[i]) return false;
  }
  return true;
}

void compare(Forms real, Forms claimed, std::size_t result, std::vector<Discrepancy>& found) {
  const std::size_t first = found.size();
  const auto add = [&](In in, std::string real_text, std::string claimed_text) {
    if (std::ranges::any_of(std::span(found).subspan(first), [&](const auto& old) { return old.in == in; }))
      return;
    found.push_back({in, fmt::format("output {}", result), std::move(real_text), std::move(claimed_text)});
  };
  if (real.size() != claimed.size()) {
    add(In::Count, count_text(real.size()), count_text(claimed.size()));
    return;
  }
  for (std::size_t i = 0; i < real.size(); ++i) {
    const TensorForm& is = real[i];
    const TensorForm& said = claimed[i];
    if (is.dtype != said.dtype) {
      add(is.is_none() || said.is_none() ? In::Count : In::Dtype, is.dtype_word(), said.dtype_word());
    }
    if (!is.sizes || !said.sizes) continue;
    if (!sizes_agree(*is.sizes, *said.sizes)) {
      add(In::Sizes, list_text("shape", *is.sizes), list_text("shape", *said.sizes));
    } else if (is.strides && said.strides && !strides_agree(*is.sizes, *is.strides, *said.strides)) {
      add(In::Strides, list_text("strides", *is.strides), list_text("strides", *said.strides));
    }
  }
}

}  // namespace

std::string Discrepancy::sentence(std::string_view source) const {
  return fmt::format("returns {} as {}, but {} {}", real, concerns, source, claimed);
}

std::string Discrepancy::brief(std::string_view source) const {
  return fmt::format("real {}, {} {}", real, source, claimed);
}

std::vector<Discrepancy> discrepancies(const ResultForms& real, const ResultForms& claimed) {
  std::vector<Discrepancy> found;
  for (std::size_t result = 0; result < std::max(real.size(), claimed.size()); ++result) {
    compare(result_at(real, result), result_at(claimed, result), result, found);
  }
  return found;
}

}  // namespace opvet
