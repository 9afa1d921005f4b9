#include "op_registry/generator/mutation.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "op_registry/generator/first_guess.h"
#include "op_registry/generator/vocabulary.h"

namespace opvet {
namespace {

constexpr std::int64_t kLargestSize = 1024;
constexpr std::int64_t kLargestRepeated = 8;
constexpr std::int64_t kLongestList = 12;

class Mutator {
 public:
  Mutator(Sketch& sketch, const Hints& hints, Chooser& chooser)
      : sketch_(sketch), hints_(hints), chooser_(chooser) {}

  void run() {
    const bool tensors = has(is_tensor);
    const auto weight = [](bool possible, bool hinted, std::uint64_t usual, std::uint64_t raised) {
      if (!possible) return std::uint64_t{0};
      return hinted ? raised : usual;
    };
    const std::array<std::pair<void (Mutator::*)(), std::uint64_t>, 11> moves = {{
        {&Mutator::change_rank, weight(tensors, hints_.about_rank, 6, 40)},
        {&Mutator::change_size, weight(tensors, hints_.about_size, 6, 40)},
        {&Mutator::change_shape, weight(tensors, !hints_.shapes.empty() || hints_.about_size, 2, 14)},
        {&Mutator::change_dtype, weight(tensors, hints_.about_dtype, 3, 50)},
        {&Mutator::change_fill, weight(tensors, !hints_.fills.empty(), 2, 16)},
        {&Mutator::change_layout, weight(tensors, !hints_.layouts.empty(), 0, 30)},
        {&Mutator::change_arrangement, weight(tensors, hints_.about_strides, 0, 10)},
        {&Mutator::change_option, weight(has(is_option), names(is_option) || hints_.about_range, 12, 50)},
        {&Mutator::change_string, weight(has(is_string), hints_.about_string, 6, 60)},
        {&Mutator::change_length, weight(has(is_list), names(is_list) || hints_.about_length, 5, 30)},
        {&Mutator::add_argument, weight(has(is_absent), names(is_absent) || hints_.about_absence, 3, 30)},
    }};
    std::uint64_t total = 0;
    for (const auto& move : moves) total += move.second;
    std::uint64_t answer = chooser_.below(std::max<std::uint64_t>(total, 1));
    for (const auto& [move, share] : moves) {
      if (answer < share) return (this->*move)();
      answer -= share;
    }
  }

 private:
  using Filter = bool (*)(const Part&);

  static bool is_tensor(const Part& part) { return part.is(TypeKind::Tensor) && !part.absent(); }
  static bool is_string(const Part& part) { return part.value.is<std::string>(); }
  static bool is_list(const Part& part) { return part.value.is<List>() && !part.is(TypeKind::Bool); }
  static bool is_open(const Part& part) {
    return part.role != Role::Fixed && !part.is(TypeKind::Other) && !part.is(TypeKind::Generator) &&
           !part.is(TypeKind::Device);
  }
  static bool is_absent(const Part& part) { return part.absent() && is_open(part); }
  static bool is_option(const Part& part) {
    return is_open(part) && !part.absent() && !part.is(TypeKind::Tensor) && !part.is(TypeKind::String);
  }

  bool has(Filter filter) const { return std::ranges::any_of(sketch_, filter); }
  bool names(Filter filter) const {
    return std::ranges::any_of(hints_.arguments, [&](std::size_t i) { return filter(sketch_[i]); });
  }
  bool mostly() { return !one_in(chooser_, 4); }
  bool coin() { return one_in(chooser_, 2); }

  template <class T>
  T hinted_or(const std::vector<T>& hinted, std::initializer_list<T> usual) {
    return !hinted.empty() && mostly() ? pick(chooser_, hinted) : pick(chooser_, usual);
  }

  /// Mostly one that the error names. Some argument passes the filter.
  std::size_t choose(Filter filter) {
    std::vector<std::size_t> candidates;
    if (mostly())
      std::ranges::copy_if(hints_.arguments, std::back_inserter(candidates),
                           [&](std::size_t i) { return filter(sketch_[i]); });
    const bool named = !candidates.empty();
    for (std::size_t i = 0; i < sketch_.size() && !named; ++i) {
      if (filter(sketch_[i])) candidates.push_back(i);
    }
    return pick(chooser_, candidates);
  }

  static TensorValue first_tensor(const Part& part) {
    std::optional<TensorValue> first;
    for_each_tensor(part.value, [&](const TensorValue& tensor) { first = first.value_or(tensor); });
    return first.value_or(TensorValue{});
  }

  /// The chosen argument alone, or with all or some of the tensors that are like it.
  template <class Alike>
  std::vector<Part*> choose_tensors(Alike alike) {
    Part& chosen = sketch_[choose(is_tensor)];
    const TensorValue model = first_tensor(chosen);
    const std::uint64_t breadth = chooser_.below(8);
    std::vector<Part*> parts = {&chosen};
    for (Part& part : sketch_) {
      if (breadth < 5 || &part == &chosen || !is_tensor(part) || !alike(model, first_tensor(part))) continue;
      if (breadth < 7 || coin()) parts.push_back(&part);
    }
    return parts;
  }

  /// Edits the shapes of the parts' tensors; now and then of only one in a list.
  template <class Edit>
  void edit_shapes(const std::vector<Part*>& parts, Edit edit) {
    for (Part* part : parts) {
      if (part->role == Role::Resized) continue;
      List* list = part->value.get_if<List>();
      Value& value = list != nullptr && !list->empty() && !mostly() ? (*list)[chooser_.below(list->size())]
                                                                    : part->value;
      for_each_tensor(value, [&](TensorValue& tensor) {
        edit(tensor.shape);
        const bool box = tensor.shape.size() == 2 && (tensor.shape[1] == 4 || tensor.shape[1] == 5);
        if (hints_.about_boxes && box && is_inexact(tensor.dtype)) part->fill = Filling::Boxes;
      });
    }
  }

  /// A size or an integer argument of the call.
  std::int64_t number_in_call() {
    Shape numbers = {kFirstSize};
    for (const Part& part : sketch_) {
      for (const std::int64_t number : integers_in(part.value)) {
        if (number > 0) numbers.push_back(number);
      }
      for_each_tensor(part.value, [&](const TensorValue& tensor) {
        numbers.insert(numbers.end(), tensor.shape.begin(), tensor.shape.end());
      });
    }
    return pick(chooser_, numbers);
  }

  /// Takes the place of `current`: from the error, from arithmetic on the call's numbers, or just small.
  std::int64_t other_number(std::int64_t current) {
    const std::uint64_t way = chooser_.below(hints_.integers.empty() ? 10 : 20);
    const std::int64_t stated = way < 10 ? 0 : pick(chooser_, hints_.integers);
    const std::int64_t other = number_in_call();
    switch (way) {
      case 0: return current * 2;
      case 1: return std::max<std::int64_t>(current / 2, 1);
      case 2: return current + 1;
      case 3: return other;
      case 4: return other * number_in_call();
      case 5: return 1;
      case 6: return pick(chooser_, Shape{3, 4, 4, 8, 8, 16, 32, 64, 128});
      case 7: return coin() ? other + 1 : element_count(primary_shape(sketch_));
      case 8: return other * number_in_call() * number_in_call();
      case 9: return draw_between(chooser_, 1, 6);
      case 10: return stated + 1;
      case 11: return stated * other;
      default: return stated;
    }
  }

  void change_rank() {
    const auto parts =
        choose_tensors([](const auto& a, const auto& b) { return a.shape.size() == b.shape.size(); });
    const std::int64_t current = std::ssize(first_tensor(*parts.front()).shape);
    const std::int64_t rank =
        hinted_or<std::int64_t>(hints_.ranks, {current + 1, current - 1, 1, 1, 3, 4, 0, 5});
    if (rank > kMaxDrawnRank + 1) return;
    const bool at_front = mostly();
    edit_shapes(parts, [&](Shape& shape) {
      if (!at_front) shape.resize(std::max<std::int64_t>(rank, 0), kFirstSize);
      set_rank(shape, rank);
    });
  }

  void change_size() {
    const auto parts = choose_tensors([](const auto&, const auto&) { return true; });
    const Shape model = first_tensor(*parts.front()).shape;
    if (model.empty()) return;
    const std::int64_t rank = std::ssize(model);
    std::int64_t axis =
        coin() ? draw_between(chooser_, 0, rank - 1) : hinted_or<std::int64_t>(hints_.integers, {-1});
    axis = axis < -rank || axis >= rank ? rank - 1 : (axis + rank) % rank;
    const std::int64_t old = model[axis];
    const std::int64_t size = other_number(old);
    if (size < 1 || size > kLargestSize) return;
    const bool everywhere = one_in(chooser_, 6);
    const std::int64_t from_end = mostly() && axis > 0 ? rank - axis : 0;
    edit_shapes(parts, [&](Shape& shape) {
      const std::int64_t at = from_end > 0 ? std::ssize(shape) - from_end : axis;
      if (everywhere) std::ranges::replace(shape, old, size);
      if (at >= 0 && at < std::ssize(shape) && shape[at] == old) shape[at] = size;
    });
    if (parts.size() == 1 || mostly()) return;
    for (Part& part : sketch_) {
      if (part.role != Role::Dim && part.value == Value(old)) part.value = size;
    }
  }

  void change_shape() {
    const auto parts = choose_tensors([](const auto& a, const auto& b) { return a.shape == b.shape; });
    const Shape other = first_tensor(sketch_[choose(is_tensor)]).shape;
    const Shape wanted = hinted_or<Shape>(hints_.shapes, {other, other, Shape{1}, Shape{number_in_call()}});
    if (std::ranges::count(wanted, 0) > 0) return;
    edit_shapes(parts, [&](Shape& shape) {
      set_rank(shape, std::ssize(wanted));
      for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = wanted[i] < 0 ? shape[i] : wanted[i];
    });
  }

  Dtype other_dtype() {
    return hinted_or(hints_.dtypes, {Dtype::Int64, Dtype::Int64, Dtype::Int64, Dtype::Int32, Dtype::Bool,
                                     Dtype::Float32, Dtype::Float64, Dtype::Complex64, Dtype::UInt8,
                                     Dtype::Int8, Dtype::BFloat16, Dtype::Float16});
  }

  void change_dtype() {
    const auto parts = choose_tensors([](const auto& a, const auto& b) { return a.dtype == b.dtype; });
    const Dtype dtype = other_dtype();
    for (Part* part : parts) set_dtype(*part, dtype, true);
  }

  void change_fill() {
    const Filling fill = hinted_or(
        hints_.fills, {Filling::Positive, Filling::Unit, Filling::Zeros, Filling::Ones, Filling::Offsets,
                       Filling::Lengths, Filling::Parts, Filling::Sorted, Filling::Matrix});
    const bool counts = fill == Filling::Index || (fill >= Filling::Offsets && fill <= Filling::Parts);
    const bool unbounded = fill == Filling::Positive || fill == Filling::AboveOne || fill >= Filling::Simplex;
    for (Part* part : choose_tensors([](const auto& a, const auto& b) { return a.dtype == b.dtype; })) {
      // Integers may be indices that nobody checks, so they never get values without a bound.
      if (is_inexact(first_tensor(*part).dtype) ? !counts : !unbounded) part->fill = fill;
    }
  }

  void change_layout() {
    const Layout layout = pick(chooser_, hints_.layouts);
    for (Part* part : choose_tensors([](const auto& a, const auto& b) { return a.dtype == b.dtype; })) {
      for_each_tensor(part->value, [&](TensorValue& tensor) { tensor.layout = layout; });
    }
  }

  void change_arrangement() {
    sketch_[choose(is_tensor)].arrangement = coin() ? Arrangement::ChannelsLast : Arrangement::Transposed;
  }

  Value other_integer(const Part& part, std::int64_t current) {
    if (part.role == Role::Dim && mostly())
      return draw_between(chooser_, -1, std::ssize(primary_shape(sketch_)));
    const bool positive = part.role == Role::Size || part.role == Role::Count;
    const std::int64_t number = coin() ? other_number(current) : draw_between(chooser_, positive ? 1 : 0, 3);
    return number > kLargestSize || number < (positive ? 1 : -1) ? current : number;
  }

  Value other_value(const Part& part, const Value& current) {
    if (const auto* flag = current.get_if<bool>()) return !*flag;
    if (current.is<Dtype>()) return mostly() ? other_dtype() : Dtype::QUInt8;
    if (current.is<Layout>())
      return hinted_or(hints_.layouts, {Layout::Strided, Layout::SparseCoo, Layout::SparseCsr});
    if (current.is<MemoryFormat>()) return coin() ? MemoryFormat::Contiguous : MemoryFormat::ChannelsLast;
    const auto* integer = current.get_if<std::int64_t>();
    if (part.is(TypeKind::Int) || (part.is(TypeKind::Scalar) && coin())) {
      return other_integer(part, integer == nullptr ? 1 : *integer);
    }
    if (!current.is_number()) return current;
    const double number = hinted_or(hints_.floats, {0.0, 1e-5, 0.25, 0.75, 1.0, 2.0, 4.0, -1.0});
    return pick(chooser_, std::array{number, number, number / 2, number + 0.5, number - 0.5});
  }

  void change_option() {
    Part& part = sketch_[choose(is_option)];
    List* list = part.value.get_if<List>();
    if (list == nullptr) {
      part.value = other_value(part, part.value);
    } else if (part.is(TypeKind::Int) && part.type().length == 0 && one_in(chooser_, 3)) {
      part.value = integers(other_integers(part));
    } else if (!list->empty()) {
      Value& element = (*list)[chooser_.below(list->size())];
      element = other_value(part, element);
      // A large number in each place, as in a padding, would multiply into a huge output.
      const auto* integer = element.get_if<std::int64_t>();
      if (coin() && (integer == nullptr || *integer <= kLargestRepeated))
        std::ranges::fill(*list, Value(element));
    }
  }

  /// Integer lists are mostly shapes, or dims.
  Shape other_integers(const Part& part) {
    Shape shape = has(is_tensor) ? first_tensor(sketch_[choose(is_tensor)]).shape : Shape{kFirstSize};
    if (part.role == Role::Dim || (part.role == Role::Unknown && coin())) {
      std::iota(shape.rbegin(), shape.rend(), 0);
      return shape;
    }
    if (!mostly() && !shape.empty()) return {coin() ? shape.back() : element_count(shape)};
    shape = hinted_or<Shape>(hints_.shapes, {shape});
    std::ranges::replace(shape, -1, kFirstSize);
    return shape;
  }

  void change_string() {
    Part& part = sketch_[choose(is_string)];
    const bool stated = !hints_.choices.empty() && mostly();
    const std::vector<std::string> words = stated ? hints_.choices : vocabulary_for(part.parameter->name);
    // The likelier words come first.
    part.value = words[chooser_.below(chooser_.below(words.size()) + 1)];
  }

  void change_length() {
    const std::size_t argument = choose(is_list);
    const std::int64_t old = std::ssize(*sketch_[argument].value.get_if<List>());
    const std::int64_t length = hinted_or<std::int64_t>(
        hints_.integers, {1, 1, old + 1, old - 1, 3, 4, 2 * old, std::ssize(primary_shape(sketch_))});
    if (length < 0 || length > kLongestList) return;
    const bool together = !mostly();
    for (std::size_t i = 0; i < sketch_.size(); ++i) {
      List* list = sketch_[i].value.get_if<List>();
      if (list == nullptr || (i != argument && (!together || std::ssize(*list) != old))) continue;
      // A kernel may read past the end of a list that is shorter than its schema says.
      if (length < sketch_[i].type().length) continue;
      list->resize(length, list->empty() ? guess_element(sketch_, i) : Value(list->back()));
      if (sketch_[i].role == Role::Dim) std::iota(list->begin(), list->end(), std::int64_t{0});
    }
  }

  /// Some go together, as a running mean and a running variance do.
  void add_argument() {
    guess_argument(sketch_, choose(is_absent));
    if (has(is_absent) && !mostly()) guess_argument(sketch_, choose(is_absent));
  }

  Sketch& sketch_;
  const Hints& hints_;
  Chooser& chooser_;
};

}  // namespace

void mutate(Sketch& sketch, const Hints& hints, Chooser& chooser) { Mutator(sketch, hints, chooser).run(); }

}  // namespace opvet
