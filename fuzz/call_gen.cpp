#include "fuzz/call_gen.h"

#include <rapidcheck/GenerationFailure.h>
#include <rapidcheck/Random.h>
#include <rapidcheck/shrinkable/Create.h>

#include <set>

#include "fuzz/edits.h"
#include "model/call_codec.h"

namespace opvet {
namespace {

constexpr int kMostAttempts = 300;

struct Node {
  std::shared_ptr<Generator> generator;
  Reach reach;
  Drawn drawn;
  std::size_t first_step;  ///< The step that led here.
};

rc::Shrinkable<Call> shrinkable_of(Node node);

/// One round of all the steps, yielding each distinct simpler call.
class Shrinks {
 public:
  explicit Shrinks(std::shared_ptr<const Node> node)
      : node_(std::move(node)), seen_({hash_of(node_->drawn.call)}) {}

  rc::Maybe<rc::Shrinkable<Call>> operator()() {
    const auto& [generator, reach, drawn, first_step] = *node_;
    while (next_ < edits_.size() || steps_taken_ < edit_steps(drawn)) {
      if (next_ == edits_.size()) {
        step_ = (first_step + steps_taken_++) % edit_steps(drawn);
        edits_ = edits_at(*generator, reach, drawn, step_);
        next_ = 0;
        continue;
      }
      std::optional<Drawn> edited = redraw(*generator, reach, edits_[next_++]);
      if (!edited || !is_simpler(*edited, drawn) || !seen_.insert(hash_of(edited->call)).second) continue;
      return shrinkable_of({generator, reach, *std::move(edited), step_});
    }
    return rc::Nothing;
  }

 private:
  std::shared_ptr<const Node> node_;
  std::set<std::uint64_t> seen_;
  std::vector<Answers> edits_;
  std::size_t next_ = 0;
  std::size_t step_ = 0;
  std::size_t steps_taken_ = 0;
};

rc::Shrinkable<Call> shrinkable_of(Node node) {
  const auto shared = std::make_shared<const Node>(std::move(node));
  return rc::shrinkable::lambda([shared] { return shared->drawn.call; },
                                [shared] { return rc::makeSeq<Shrinks>(shared); });
}

}  // namespace

rc::Gen<Call> call_gen(std::shared_ptr<Generator> generator, Reach reach) {
  return [generator = std::move(generator), reach](const rc::Random& start, int /*size*/) {
    rc::Random random = start;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
      auto drawn =
          draw_recorded(*generator, reach, [&](std::uint64_t bound) { return random.next() % bound; });
      if (drawn) return shrinkable_of({generator, reach, *std::move(drawn), 0});
    }
    throw rc::GenerationFailure(generator->failure());
  };
}

}  // namespace opvet
