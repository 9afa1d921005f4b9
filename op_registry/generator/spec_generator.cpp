#include "op_registry/generator/spec_generator.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/error.h"
#include "op_registry/binding.h"
#include "op_registry/departures.h"
#include "op_registry/generator/spec_latitude.h"
#include "op_registry/spec/draw_call.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSamples = 8;
constexpr std::size_t kCandidates = 16;  // With ordinary sizes, and as many again with edge cases.
constexpr int kMostDraws = 400;

struct Candidate {
  Call call;
  std::set<Dice::Turn> traits;
  std::size_t tensors = 0;
  bool ordinary = true;
};

Candidate candidate_of(const OperatorInfo& info, std::vector<Value> values, const Dice& dice, bool edges) {
  Candidate candidate{.traits = dice.turns(), .ordinary = !edges};
  for (std::size_t i = 0; i < values.size(); ++i) {
    for_each_tensor(values[i], [&](const TensorValue& tensor) {
      const bool empty = element_count(tensor.shape) == 0;
      if (candidate.tensors++ == 0) candidate.traits.emplace(&info.name, tensor.shape.size());
      if (tensor.shape.empty()) candidate.traits.emplace(&info.arguments[i].type.text, 0);
      if (std::ranges::count(tensor.shape, 1) > 0) candidate.traits.emplace(&info.schema, 1);
      if (tensor.strides) candidate.traits.emplace(&info.schema, 2);
      if (empty) candidate.traits.emplace(&info.schema, 0);
      if (empty) candidate.ordinary = false;
    });
  }
  candidate.call = make_call(info, std::move(values), Origin::Spec);
  return candidate;
}

class SpecGenerator final : public Generator {
 public:
  SpecGenerator(const OperatorInfo& info, std::shared_ptr<const OperatorSpec> spec, Executor& executor)
      : info_(info), spec_(std::move(spec)), executor_(executor) {}

  /// Greedy: the fullest ordinary call, then whichever takes the most turns that no sample took yet. Edge
  /// cases come last, so that an empty tensor never stands in for a real comparison.
  std::vector<Call> samples(std::uint64_t seed) override {
    SeededChooser chooser(mix(seed, stable_hash(info_.name)));
    std::vector<Call> chosen;
    std::vector<Call> rejected;
    std::set<Dice::Turn> covered;
    for (const bool edges : {false, true}) {
      std::vector<Candidate> pool = candidates(chooser, edges);
      const auto worth = [&](const Candidate& candidate) {
        const auto fresh =
            std::ranges::count_if(candidate.traits, [&](auto trait) { return !covered.contains(trait); });
        return std::pair(chosen.empty() && candidate.ordinary ? candidate.tensors + 1 : 0, fresh);
      };
      while (!pool.empty() && chosen.size() < (edges ? kMostSamples : kMostSamples - 2)) {
        const auto best = std::ranges::max_element(pool, {}, worth);
        if (!chosen.empty() && worth(*best).second == 0) break;
        Call call = marked(std::move(best->call));
        const Probe probe = executor_.probe(call, ProbeDepth::Forward);
        if (probe.answer == Probe::Answer::NotHere) why_not_here_ = probe.error;
        if (probe.accepted() || probe.answer == Probe::Answer::NotHere) {
          covered.merge(best->traits);
          chosen.push_back(std::move(call));
        } else {
          rejection_ = probe.error.empty() ? "the process died" : probe.error;
          if (!probe.killed()) rejected.push_back(std::move(call));
        }
        pool.erase(best);
      }
    }
    std::ranges::move(rejected, std::back_inserter(chosen));
    return chosen;
  }

  std::optional<Call> draw(Chooser& chooser, Reach reach) override {
    Dice dice(chooser, reach);
    auto values = arguments(dice);
    if (!values) return std::nullopt;
    return marked(make_call(info_, *std::move(values), Origin::Spec));
  }

  /// Those of the fullest of a few ordinary calls that the operator accepts.
  Shape free_sizes(std::uint64_t seed) override {
    Shape sizes;
    std::pair<std::size_t, std::size_t> fullest;
    for (std::uint64_t number = 0; number < kCandidates; ++number) {
      SeededChooser chooser(mix(seed, number));
      Dice dice(chooser, Reach::Small);
      auto values = arguments(dice);
      if (!values) continue;
      const Candidate candidate = candidate_of(info_, *std::move(values), dice, /*edges=*/false);
      const std::pair fullness(candidate.tensors, std::min<std::size_t>(dice.sizes().size(), 2));
      if (!candidate.ordinary || fullness <= fullest ||
          !executor_.probe(candidate.call, ProbeDepth::Forward).accepted())
        continue;
      fullest = fullness;
      sizes = dice.sizes();
      far_draw_ = number;
    }
    return sizes;
  }

  std::optional<Call> far_call(const Shape& sizes, Special special, std::uint64_t seed) override {
    SeededChooser chooser(mix(seed, far_draw_));
    Dice dice(chooser, Reach::Small);
    dice.choose_sizes(sizes);
    auto values = arguments(dice);
    if (!values || (special != Special::None && !make_special(special, *values, latitudes_of(*spec_, info_))))
      return std::nullopt;
    return make_call(info_, *std::move(values), Origin::Spec);
  }

  std::string failure() const override {
    if (!why_not_here_.empty()) return why_not_here_;
    if (rejection_.empty()) return fmt::format("its spec gives no call: {}", dead_end_);
    return fmt::format("it rejects the calls of its spec ({}:{}): {}", spec_->where.file, spec_->where.line,
                       rejection_);
  }

 private:
  std::optional<std::vector<Value>> arguments(Dice& dice) {
    try {
      return draw_arguments(*spec_, info_, dice, &executor_);
    } catch (const DeadEnd& end) {
      dead_end_ = end.what();
    } catch (const InputError& error) {
      // A built-in spec may not suit this release of libtorch, which is no mistake of the user's.
      if (!spec_->built_in) throw;
      dead_end_ = error.what();
    }
    return std::nullopt;
  }

  std::vector<Candidate> candidates(Chooser& chooser, bool edges) {
    std::vector<Candidate> pool;
    for (int draws = 0; draws < kMostDraws && pool.size() < kCandidates; ++draws) {
      Dice dice(chooser, Reach::Small, edges);
      if (auto values = arguments(dice)) pool.push_back(candidate_of(info_, *std::move(values), dice, edges));
    }
    return pool;
  }

  /// A user's spec vouches for all that it allows. A built-in one is only opvet's idea of the operator, so
  /// its edge cases are opvet's inventions.
  Call marked(Call call) {
    if (!spec_->built_in) return call;
    if (typical_.empty()) {
      SeededChooser chooser(0);
      const std::vector<Candidate> pool = candidates(chooser, /*edges=*/false);
      const auto fullest = std::ranges::max_element(
          pool, {}, [](const Candidate& one) { return std::pair(one.ordinary, one.tensors); });
      typical_ = bind_call(info_, fullest == pool.end() ? call : fullest->call);
    }
    return with_unusual_marked(info_, typical_, std::move(call));
  }

  const OperatorInfo& info_;
  std::shared_ptr<const OperatorSpec> spec_;
  Executor& executor_;
  std::vector<Value> typical_;
  std::uint64_t far_draw_ = 0;  ///< The draw that `free_sizes` chose.
  std::string dead_end_;
  std::string rejection_;
  std::string why_not_here_;
};

}  // namespace

bool generates_calls(const SpecSet& specs, const OperatorInfo& info) {
  return specs.calls_for(info) != nullptr;
}

std::unique_ptr<Generator> make_spec_generator(const OperatorInfo& info, const SpecSet& specs,
                                               Executor& executor, std::uint64_t /*seed*/) {
  auto spec = specs.calls_for(info);
  return spec ? std::make_unique<SpecGenerator>(info, std::move(spec), executor) : nullptr;
}

}  // namespace opvet
