#include "op_registry/generator/reshape.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace opvet {
namespace {

/// Keeps dims in range, and lets a list that spelt out the old shape or all its dims do so for the new one.
void follow_rank(Sketch& sketch, const Shape& old_shape, std::int64_t rank, bool lists_follow) {
  const auto in_range = [&](std::int64_t dim) {
    return std::clamp(dim, -std::max<std::int64_t>(rank, 1), std::max<std::int64_t>(rank - 1, 0));
  };
  for (Part& part : sketch) {
    if (!part.is(TypeKind::Int) || part.absent()) continue;
    Shape numbers = integers_in(part.value);
    const bool whole =
        lists_follow && part.type().list && part.type().length == 0 && numbers.size() == old_shape.size();
    if (part.role == Role::Dim && whole) {
      numbers.resize(rank);
      std::iota(numbers.rbegin(), numbers.rend(), 0);
    } else if (part.role == Role::Dim) {
      std::ranges::transform(numbers, numbers.begin(), in_range);
    } else if (whole && numbers == old_shape) {
      set_rank(numbers, rank);
    } else if (whole) {
      numbers.resize(rank, numbers.empty() ? 1 : numbers.back());
    }
    part.value = part.type().list ? integers(numbers) : Value(numbers.front());
  }
}

enum class Followers : std::uint8_t { OfSameRank, All, None };

Sketch reranked(Sketch sketch, std::int64_t rank, Followers followers, bool lists_follow) {
  const TensorValue* primary = primary_of(sketch);
  const Shape old_shape = primary->shape;
  for (TensorValue* tensor : inputs_of(sketch)) {
    const bool same_rank = tensor->shape.size() == old_shape.size();
    const bool follows = followers == Followers::OfSameRank
                             ? same_rank
                             : followers == Followers::All && !tensor->shape.empty();
    if (tensor == primary || follows)
      set_rank(tensor->shape, std::ssize(tensor->shape) + rank - std::ssize(old_shape));
  }
  follow_rank(sketch, old_shape, rank, lists_follow);
  return sketch;
}

void keep_if_accepted(Prober& prober, Sketch sketch, std::vector<Sketch>& kept) {
  if (merit_of(prober.probe(sketch)) > 0 && std::ranges::find(kept, sketch) == kept.end())
    kept.push_back(std::move(sketch));
}

}  // namespace

std::optional<Sketch> at_rank(Prober& prober, const Sketch& sketch, const Ties& ties, std::int64_t rank) {
  if (primary_of(sketch) == nullptr || rank < 0) return std::nullopt;
  if (std::ssize(primary_shape(sketch)) == rank) return sketch;
  for (const Followers followers : {Followers::OfSameRank, Followers::All, Followers::None}) {
    if (ties.trusting && followers != Followers::OfSameRank) break;
    for (const bool lists_follow : {true, false}) {
      Sketch candidate = reranked(sketch, rank, followers, lists_follow);
      if (merit_of(prober.probe(candidate)) > 0) return candidate;
    }
  }
  return std::nullopt;
}

std::vector<Sketch> broadcasts_of(Prober& prober, const Sketch& sketch, const Ties& ties, Reach reach) {
  std::vector<Sketch> kept;
  Sketch copy = sketch;
  const std::size_t count = inputs_of(copy).size();
  if (ties.trusting || count < 2) return kept;
  using Edit = void (*)(Shape&);
  const Edit drop_first = [](Shape& shape) { set_rank(shape, std::ssize(shape) - 1); };
  const Edit drop_all = [](Shape& shape) { shape.clear(); };
  const Edit narrow_first = [](Shape& shape) { std::fill_n(shape.begin(), shape.empty() ? 0 : 1, 1); };
  const Edit narrow_last = [](Shape& shape) { std::fill_n(shape.rbegin(), shape.empty() ? 0 : 1, 1); };
  const auto edited = [&](Sketch base, std::size_t tensor, Edit edit) {
    edit(inputs_of(base)[tensor]->shape);
    return base;
  };
  if (reach == Reach::Wide) {
    for (std::size_t i = 0; i < count; ++i) {
      for (const Edit edit : {drop_first, drop_all, narrow_first, narrow_last}) {
        keep_if_accepted(prober, edited(sketch, i, edit), kept);
      }
    }
  } else {
    // As many tensors at once as the operator allows: the others from the last, then the first.
    for (const auto& [for_others, for_first] :
         {std::pair(drop_first, narrow_last), std::pair(drop_all, Edit{})}) {
      Sketch combined = sketch;
      for (std::size_t i = count; i-- > (for_first == nullptr ? 1 : 0);) {
        Sketch candidate = edited(combined, i, i == 0 ? for_first : for_others);
        if (merit_of(prober.probe(candidate)) > 0) combined = std::move(candidate);
      }
      keep_if_accepted(prober, std::move(combined), kept);
    }
  }
  std::erase(kept, sketch);
  return kept;
}

std::vector<Sketch> relistings_of(Prober& prober, const Sketch& sketch) {
  std::vector<Sketch> kept;
  const auto first = std::ranges::find_if(sketch, [](const Part& part) {
    return part.is(TypeKind::Tensor) && part.value.is<List>() && !std::get<List>(part.value).empty();
  });
  if (first == sketch.end()) return kept;
  const std::size_t length = std::get<List>(first->value).size();
  for (const std::size_t other : {length + 1, length - 1}) {
    Sketch candidate = sketch;
    for (Part& part : candidate) {
      List* list = part.value.get_if<List>();
      const bool follows =
          list != nullptr && list->size() == length && part.type().length == 0 && part.role != Role::Dim;
      if (follows) list->resize(other, Value(list->front()));
    }
    if (other > 0) keep_if_accepted(prober, std::move(candidate), kept);
  }
  if (first->type().optional_elements) {
    Sketch candidate = sketch;
    auto& list = std::get<List>(candidate[first - sketch.begin()].value);
    list.insert(list.begin(), None{});
    keep_if_accepted(prober, std::move(candidate), kept);
  }
  return kept;
}

}  // namespace opvet
