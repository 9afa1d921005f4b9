#include "fuzz/edits.h"

#include <algorithm>

#include "model/call_codec.h"
#include "model/random.h"

namespace opvet {
namespace {

constexpr std::uint64_t kMostScanned = 512;
constexpr std::size_t kMostRealignments = 8;
constexpr int kRandomEdits = 200;

Answers with(Answers answers, std::size_t place, std::uint64_t answer) {
  answers[place] = answer;
  return answers;
}

std::ptrdiff_t empty_tensors(const Call& call) {
  return std::ranges::count_if(shapes_of(call), [](const Shape& shape) { return element_count(shape) == 0; });
}

class Editor {
 public:
  Editor(Generator& generator, Reach reach, const Drawn& drawn)
      : generator_(generator), reach_(reach), drawn_(drawn), answers_(drawn.answers) {}

  /// Every lower value, because a fault that needs a size of 17 shows at no size between that and 33.
  std::vector<Answers> lower_size(std::size_t place) {
    if (!shapes_depend_on(place)) return {};
    std::size_t realigned = answers_.size();
    for (std::uint64_t answer = 0; answer < answers_[place]; ++answer) {
      edits_.push_back(with(answers_, place, answer));
      const auto lowered = draw(edits_.back());
      if (!lowered || lowered->answers.size() == realigned || lowered->answers.size() >= answers_.size())
        continue;
      realigned = lowered->answers.size();
      realign(place, answer, answers_.size() - realigned);
    }
    return std::move(edits_);
  }

  /// Moves all elements into one dimension, for faults that depend on their product; then tries its luck.
  std::vector<Answers> regroup_sizes() {
    Answers least = answers_;
    std::vector<std::size_t> sizes;
    for (std::size_t place = 0; place < answers_.size(); ++place) {
      if (const auto answer = least_full_size(place)) {
        sizes.push_back(place);
        least[place] = *answer;
      }
    }
    if (sizes.size() < 2) return {};
    for (const std::size_t place : sizes) {
      for (std::uint64_t answer = least[place]; answer < drawn_.bounds[place]; ++answer) {
        edits_.push_back(with(least, place, answer));
        const auto grown = answer % 16 == 0 ? draw(edits_.back()) : std::nullopt;
        if (grown && !is_simpler(*grown, drawn_)) break;
      }
    }
    Random random(hash_of(drawn_.call));
    for (int i = 0; i < kRandomEdits; ++i) {
      Answers& edit = edits_.emplace_back(answers_);
      for (int changes = 0; changes < 3; ++changes) {
        const std::size_t place = sizes[random.below(sizes.size())];
        edit[place] = changes == 0 ? least[place] : random.below(drawn_.bounds[place]);
      }
    }
    return std::move(edits_);
  }

  std::vector<Answers> simplify(std::size_t place) {
    if (answers_[place] == 0) return {};
    edits_.emplace_back(answers_.begin(), answers_.begin() + static_cast<std::ptrdiff_t>(place));
    constexpr std::uint64_t kFew = 4;
    for (std::uint64_t answer = 0; answer < std::min(answers_[place], kFew); ++answer) {
      edits_.push_back(with(answers_, place, answer));
    }
    // Beyond that bound an answer is a seed, and one seed is as good as another.
    if (drawn_.bounds[place] <= kMostScanned) {
      for (std::uint64_t drop = answers_[place]; drop > 0; drop /= 2) {
        edits_.push_back(with(answers_, place, answers_[place] - drop));
      }
    }
    return std::move(edits_);
  }

 private:
  std::optional<Drawn> draw(const Answers& answers) { return redraw(generator_, reach_, answers); }

  bool shapes_depend_on(std::size_t place) {
    if (answers_[place] == 0 || drawn_.bounds[place] > kMostScanned) return false;
    const auto least = draw(with(answers_, place, 0));
    return !least || shapes_of(least->call) != shapes_of(drawn_.call);
  }

  /// A lower rank takes `count` fewer answers. Dropping that many keeps the later ones at their questions.
  void realign(std::size_t place, std::uint64_t answer, std::size_t count) {
    const std::size_t last = std::min(answers_.size() - count, place + kMostRealignments);
    for (std::size_t first = place + 1; first <= last; ++first) {
      Answers& edit = edits_.emplace_back(with(answers_, place, answer));
      const auto begin = edit.begin() + static_cast<std::ptrdiff_t>(first);
      edit.erase(begin, begin + static_cast<std::ptrdiff_t>(count));
    }
  }

  /// If this answer sets a size and nothing else: the least that empties no tensor.
  std::optional<std::uint64_t> least_full_size(std::size_t place) {
    if (!shapes_depend_on(place)) return std::nullopt;
    for (std::uint64_t answer = 0; answer <= answers_[place]; ++answer) {
      const auto lowered = draw(with(answers_, place, answer));
      if (!lowered || empty_tensors(lowered->call) > empty_tensors(drawn_.call)) continue;
      return lowered->answers.size() == answers_.size() ? std::optional(answer) : std::nullopt;
    }
    return std::nullopt;
  }

  Generator& generator_;
  Reach reach_;
  const Drawn& drawn_;
  const Answers& answers_;
  std::vector<Answers> edits_;
};

}  // namespace

std::size_t edit_steps(const Drawn& drawn) { return (2 * drawn.answers.size()) + 1; }

std::vector<Answers> edits_at(Generator& generator, Reach reach, const Drawn& drawn, std::size_t step) {
  Editor editor(generator, reach, drawn);
  const std::size_t count = drawn.answers.size();
  if (step < count) return editor.lower_size(step);
  return step == count ? editor.regroup_sizes() : editor.simplify(step - count - 1);
}

}  // namespace opvet
