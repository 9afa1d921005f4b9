#include "op_registry/generator/options.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "op_registry/generator/first_guess.h"
#include "op_registry/generator/vocabulary.h"

namespace opvet {
namespace {

constexpr double kLargestProduct = 256;
constexpr std::size_t kMostStatedChoices = 24;

Shape dims_for(std::int64_t rank, Reach reach) {
  if (reach == Reach::Small) return rank > 2 ? Shape{-1, 0, 1} : Shape{-1, 0};
  Shape dims = {0, -1};
  for (std::int64_t dim = 1; dim <= rank; ++dim) dims.insert(dims.end(), {dim, -dim - 1});
  return dims;
}

/// Whether the operator turns down a value that no enumeration has.
bool validates(Prober& prober, const Sketch& sketch, std::size_t argument) {
  return !sketch[argument].type().list && !prober.accepts(with_value(sketch, argument, std::int64_t{33}));
}

Shape integers_for(Prober& prober, const Sketch& sketch, std::size_t argument, Reach reach) {
  const bool wide = reach == Reach::Wide;
  switch (sketch[argument].role) {
    case Role::Dim: return dims_for(std::ssize(primary_shape(sketch)), reach);
    case Role::Size:
    case Role::Count: return wide ? Shape{1, 2, 3, 4, 5, 7, 8, 16, 17} : Shape{2, 1, 3};
    case Role::Padding: return wide ? Shape{0, 1, 2, 3, 4} : Shape{1, 0};
    case Role::Shift: return wide ? Shape{0, 1, -1, 2, -2, 3, -3, 5, -5, 17} : Shape{1, -1, 0};
    case Role::Choice: return validates(prober, sketch, argument) ? Shape{0, 1, 2, 3, 4, 5} : Shape{0, 1, 2};
    case Role::Low: return {0, 1, -1};
    case Role::High: return wide ? Shape{1, 2, 3, 7, 127, 255} : Shape{2, 7};
    default: return wide ? Shape{0, 1, 2, -1, 3, -2, 4, -3, 5, 6, 7, 8, 16, 17} : Shape{2, 0, 1, 3};
  }
}

List floats_for(const Part& part, Reach reach) {
  const bool is_order = any_among(words_of(part.parameter->name), "p ord norm");
  if (part.role == Role::Epsilon) return {0.125, 0.0};
  if (part.is(TypeKind::Float) && !is_order) {
    const bool negative_is_usual = reach == Reach::Wide || part.role == Role::Low;
    return negative_is_usual ? List{0.0, 0.25, 1.5, -0.5, 1.0} : List{0.0, 0.25, 1.0, 1.5};
  }
  if (part.is(TypeKind::Float)) return {0.0, 1.0, 2.0, 3.0, 0.25, std::numeric_limits<double>::infinity()};
  List values = {0.5, std::int64_t{0}, std::int64_t{1}, -1.5, std::int64_t{2}, std::int64_t{3}};
  if (is_order) values.insert(values.begin() + 1, std::numeric_limits<double>::infinity());
  if (reach == Reach::Wide) values.insert(values.end(), {std::int64_t{-1}, true});
  return values;
}

/// An operator that takes any string may still treat some specially: those that change its result.
List strings_that_matter(Prober& prober, const Sketch& sketch, std::size_t argument) {
  List words;
  std::vector<std::vector<Value>> results;
  std::vector<std::string> vocabulary = vocabulary_for(sketch[argument].parameter->name);
  if (const auto* current = sketch[argument].value.get_if<std::string>())
    vocabulary.insert(vocabulary.begin(), *current);
  for (const std::string& word : vocabulary) {
    const std::optional<Call> call = prober.call_for(with_value(sketch, argument, word));
    if (!call || !prober.halt().empty()) break;
    Probe answer = prober.executor().probe(*call, ProbeDepth::Data);
    if (answer.killed()) break;
    if (!answer.accepted() || !answer.finite || std::ranges::find(results, answer.outputs) != results.end())
      continue;
    results.push_back(std::move(answer.outputs));
    words.emplace_back(word);
  }
  return words;
}

List strings_for(Prober& prober, const Sketch& sketch, std::size_t argument) {
  const Probe& answer = prober.probe(with_value(sketch, argument, std::string(kUnknownWord)));
  if (answer.accepted()) return strings_that_matter(prober, sketch, argument);
  std::vector<std::string> words = stated_choices(answer.error);
  words.resize(std::min(words.size(), kMostStatedChoices));
  const std::size_t stated = words.size();
  for (std::string& word : vocabulary_for(sketch[argument].parameter->name)) words.push_back(std::move(word));
  List known;
  for (std::size_t i = 0; i < words.size() && (i != stated || known.size() < 2); ++i) {
    // A word that meets another error than the unknown one is known, and needs other arguments to suit it.
    const Probe& other = prober.probe(with_value(sketch, argument, words[i]));
    const auto head = [](const std::string& error) { return error.substr(0, 8); };
    if (other.accepted() || head(other.error) != head(answer.error)) known.emplace_back(words[i]);
  }
  return known;
}

List elements_for(Prober& prober, const Sketch& sketch, std::size_t argument, Reach reach) {
  const Part& part = sketch[argument];
  const bool wide = reach == Reach::Wide;
  switch (part.type().kind) {
    case TypeKind::Bool: return {true, false};
    case TypeKind::Int: return std::get<List>(integers(integers_for(prober, sketch, argument, reach)));
    case TypeKind::Float:
    case TypeKind::Scalar: return floats_for(part, reach);
    case TypeKind::String: return part.type().list ? List{} : strings_for(prober, sketch, argument);
    case TypeKind::Dtype:
      return wide ? List(common_dtypes().begin(), common_dtypes().end()) : List{Dtype::Float64};
    case TypeKind::MemoryFormat: return {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast};
    default: return {};
  }
}

/// Lists that mean something as a whole: sets and orders of dims, and shapes.
List whole_lists_for(const Sketch& sketch, const Part& part) {
  const Shape shape = primary_shape(sketch);
  if (part.role == Role::Dim) {
    Shape all(shape.size());
    std::iota(all.begin(), all.end(), 0);
    const Shape reversed(all.rbegin(), all.rend());
    Shape rotated = all;
    if (!all.empty()) std::rotate(rotated.begin(), rotated.begin() + 1, rotated.end());
    for (std::int64_t& dim : rotated) dim -= std::ssize(all);
    List lists = {integers({-1}), integers(all), integers({0}), integers(reversed), integers(rotated)};
    if (part.type().length > 1)
      std::erase_if(lists,
                    [&](const Value& list) { return std::ssize(std::get<List>(list)) < part.type().length; });
    return lists;
  }
  if (part.type().length > 0 || (part.role != Role::Size && part.role != Role::Unknown)) return {};
  Shape longer = shape;
  set_rank(longer, std::ssize(shape) + 1);
  return {integers({element_count(shape)}), integers(longer), integers(shape),
          integers(Shape(shape.rbegin(), shape.rend()))};
}

List lists_for(Prober& prober, const Sketch& sketch, std::size_t argument, Reach reach) {
  const Part& part = sketch[argument];
  List lists = part.is(TypeKind::Int) ? whole_lists_for(sketch, part) : List{};
  Sketch present = sketch;
  if (part.absent() || std::get<List>(part.value).empty()) guess_argument(present, argument);
  const List& current = std::get<List>(present[argument].value);
  lists.emplace_back(current);
  if (current.empty() || (part.role == Role::Dim && current.size() > 1)) return lists;
  for (const Value& element : elements_for(prober, sketch, argument, reach)) {
    List unequal = current;
    (part.is(TypeKind::Bool) ? unequal.front() : unequal.back()) = element;
    lists.emplace_back(std::move(unequal));
    // Each integer may multiply the size of the output.
    const auto* integer = element.get_if<std::int64_t>();
    if (integer == nullptr || std::pow(std::abs(*integer), current.size()) <= kLargestProduct) {
      lists.emplace_back(List(current.size(), element));
    }
  }
  return lists;
}

}  // namespace

std::vector<Value> options_for(Prober& prober, const Sketch& sketch, std::size_t argument, Reach reach) {
  const Part& part = sketch[argument];
  if (part.role == Role::Fixed || part.role == Role::Resized) return {};
  List candidates;
  if (part.type().optional) candidates.emplace_back(None{});
  if (!part.is(TypeKind::Tensor) && !part.is(TypeKind::Other) && !part.is(TypeKind::Generator)) {
    if (part.parameter->default_value) candidates.push_back(*part.parameter->default_value);
    const List others = (part.type().list ? lists_for : elements_for)(prober, sketch, argument, reach);
    candidates.insert(candidates.end(), others.begin(), others.end());
  }
  List options;
  for (Value& candidate : candidates) {
    if (candidate != part.value && std::ranges::find(options, candidate) == options.end()) {
      options.push_back(std::move(candidate));
    }
  }
  return options;
}

Sketch with_value(Sketch sketch, std::size_t argument, Value value) {
  sketch[argument].value = std::move(value);
  return sketch;
}

}  // namespace opvet
