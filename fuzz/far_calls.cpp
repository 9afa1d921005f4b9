#include "fuzz/far_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "checker/checks.h"
#include "checker/confirm.h"
#include "fuzz/drawn.h"
#include "model/call_codec.h"
#include "op_registry/binding.h"

namespace opvet {
namespace {

/// One past each usual width of a block, and for some the width itself or one short of it.
constexpr auto kWidths =
    std::to_array<std::int64_t>({17, 31, 32, 33, 65, 128, 129, 255, 257, 513, 1025, 2049, 4096, 4097});
constexpr auto kBriefWidths = std::to_array<std::int64_t>({65, 1025});
constexpr auto kInterpretedWidths = std::to_array<std::int64_t>({17, 64, 129, 1025, 4097});
constexpr std::int64_t kPastOneBlock = 65;
constexpr std::size_t kMostSizes = 6;
constexpr std::size_t kMostBriefSizes = 2;
/// Offsets into a larger tensor overflow 16 bits.
constexpr std::int64_t kLarge = 65536;
/// A size grows no further once one execution has asked for this much memory. Time would not be repeatable.
constexpr std::int64_t kMostBytes = 16 << 20;
constexpr std::int64_t kMostBriefBytes = 1 << 20;
/// The same for the launches, loads and stores in Triton's interpreter.
constexpr std::int64_t kMostSteps = 60;
/// Special values need a few rows of a few elements.
constexpr std::int64_t kRoomySize = 5;

std::int64_t largest_tensor(const Call& call) {
  std::int64_t largest = 0;
  for (const Shape& shape : shapes_of(call)) largest = std::max(largest, element_count(shape));
  return largest;
}

Shape with_size(Shape sizes, std::size_t place, std::int64_t size) {
  sizes[place] = size;
  return sizes;
}

class Expedition {
 public:
  Expedition(const OperatorInfo& info, bool brief, const Settings& settings, Generator& generator,
             Executor& executor, const std::vector<Finding>& known)
      : info_(info),
        brief_(brief),
        is_interpreted_(settings.triton_interpreter),
        seed_(settings.seed),
        generator_(generator),
        executor_(executor),
        known_(known),
        usual_(generator.free_sizes(seed_)) {}

  OperatorResult run() {
    if (is_interpreted_) keep_programs_few();
    try_special_values();
    for (std::size_t place = 0; place < std::min(usual_.size(), brief_ ? kMostBriefSizes : kMostSizes);
         ++place)
      widen(place);
    if (!brief_) try_large_call();
    return std::move(result_);
  }

 private:
  enum class Step : std::uint8_t { Refused, Checked, Last };

  std::optional<Call> call_with(const Shape& sizes, Special special) {
    std::optional<Call> call = generator_.far_call(sizes, special, seed_);
    if (!call) return call;
    call->invented = call->invented - Invented::Size;
    if (sizes != usual_ || special == Special::None) call->invented |= Invented::Size;
    if (special != Special::None) call->invented |= Invented::SpecialValues;
    return call;
  }

  void note_limit(const Call& call, std::string_view why) {
    if (!brief_ && result_.notes.empty())
      result_.notes.push_back(
          fmt::format("{} was not tried beyond {}: {}", info_.name, describe_call(info_, call), why));
  }

  Step visit(const Shape& sizes, Special special) {
    const std::optional<Call> call = call_with(sizes, special);
    if (!call || !seen_.insert(hash_of(*call)).second) return Step::Refused;
    const Probe probe = executor_.probe(*call, ProbeDepth::Forward);
    if (probe.answer == Probe::Answer::TooLarge) note_limit(*call, "it is too large, as " + probe.error);
    if (probe.killed() || probe.answer == Probe::Answer::TooLarge) return Step::Last;
    const bool is_slow = probe.steps > most_steps_;
    const bool is_costly = is_slow || probe.bytes > (brief_ ? kMostBriefBytes : kMostBytes);
    if (!probe.accepted() || (brief_ && is_costly)) return is_costly ? Step::Last : Step::Refused;
    if (is_slow) note_limit(*call, "it takes long in Triton's interpreter");
    if (probe.steps > 4 * most_steps_) return Step::Last;
    if (probe.bytes > 4 * kMostBytes) {
      note_limit(*call, fmt::format("it is too large, as one execution takes {} MiB", probe.bytes >> 20));
      return Step::Last;
    }
    OperatorResult part = executor_.check(*call, {.position = result_.calls, .promise = Promise::Nobody});
    for (Finding& finding : part.findings) {
      if (!is_known(finding, known_) && !is_known(finding, result_.findings)) shrink(finding, sizes, special);
    }
    part.this_call = {};
    merge(result_, std::move(part));
    if (is_costly) note_limit(*call, fmt::format("one execution already takes {} MiB", probe.bytes >> 20));
    return is_costly ? Step::Last : Step::Checked;
  }

  static bool is_known(const Finding& finding, const std::vector<Finding>& findings) {
    return std::ranges::any_of(findings, [&](const Finding& other) {
      return other.id() == finding.id() && other.severity >= finding.severity;
    });
  }

  /// Bisects one size after another.
  void shrink(Finding& finding, Shape sizes, Special special) {
    if (finding.severity == Severity::Note || finding.rule == Rule::RuntimeTimeout) return;
    for (std::size_t place = sizes.size(); place-- > 0;) {
      for (std::int64_t spared = usual_[place] - 1; sizes[place] - spared > 1;) {
        const std::int64_t middle = spared + ((sizes[place] - spared) / 2);
        const std::optional<Call> call = call_with(with_size(sizes, place, middle), special);
        const OperatorResult result =
            call ? executor_.check(*call, request_to_replay(finding)) : OperatorResult{};
        if (const Finding* smaller = same_fault(finding, result);
            smaller != nullptr && smaller->severity >= finding.severity) {
          finding = *smaller;
          sizes[place] = middle;
        } else {
          spared = middle;
        }
      }
    }
  }

  std::int64_t steps_with(const Shape& sizes) {
    const std::optional<Call> call = call_with(sizes, Special::None);
    return call ? executor_.probe(*call, ProbeDepth::Forward).steps : 0;
  }

  /// A larger block costs Triton's interpreter next to nothing, and each further program a millisecond.
  void keep_programs_few() {
    for (std::size_t place = 0; place < usual_.size(); ++place) {
      if (steps_with(with_size(usual_, place, usual_[place] + 1)) <= steps_with(usual_)) continue;
      adding_programs_.insert(place);
      if (usual_[place] > 2 && steps_with(with_size(usual_, place, 2)) > 0) usual_[place] = 2;
    }
    most_steps_ = std::max(kMostSteps, 2 * steps_with(usual_));
  }

  void try_special_values() {
    Shape roomy = usual_;
    for (std::size_t i = 0; i < std::min<std::size_t>(roomy.size(), 3); ++i) {
      if (!adding_programs_.contains(i)) roomy[i] = std::max(roomy[i], kRoomySize);
    }
    for (const Special special :
         {Special::Zeros, Special::Ties, Special::ConstantRows, Special::FalseMasks, Special::FalseRow,
          Special::OneIndex, Special::Spread, Special::MaskedRow}) {
      if (visit(roomy, special) == Step::Refused) visit(usual_, special);
    }
  }

  void widen(std::size_t place) {
    std::optional<Shape> widest;
    using Widths = std::span<const std::int64_t>;
    for (const std::int64_t width : brief_            ? Widths(kBriefWidths)
                                    : is_interpreted_ ? Widths(kInterpretedWidths)
                                                      : kWidths) {
      const Shape sizes = with_size(usual_, place, width);
      const Step step = visit(sizes, Special::None);
      if (step == Step::Last) break;
      if (step == Step::Checked) widest = sizes;
    }
    if (adding_programs_.contains(place)) return;
    if (widest) visit(*widest, Special::Positive);
    if (widest && !brief_) visit(with_size(usual_, place, kPastOneBlock), Special::Negative);
  }

  /// All sizes grow together, so that indices reach far too. If the operator refuses that, one grows alone.
  void try_large_call() {
    for (std::size_t growing = usual_.size(); growing > 0; growing = growing > 1 ? 1 : 0) {
      for (std::int64_t size = kRoomySize; size <= kMaxFarElements; size += 1 + (size / 4)) {
        Shape sizes = usual_;
        std::fill_n(sizes.begin(), growing, size);
        const std::optional<Call> call = call_with(sizes, Special::None);
        if (!call) break;
        if (largest_tensor(*call) <= kLarge) continue;
        if (visit(sizes, Special::None) != Step::Refused) return;
        break;
      }
    }
  }

  const OperatorInfo& info_;
  bool brief_;
  bool is_interpreted_;
  std::uint64_t seed_;
  Generator& generator_;
  Executor& executor_;
  const std::vector<Finding>& known_;
  Shape usual_;
  std::set<std::size_t> adding_programs_;
  std::int64_t most_steps_ = kMostSteps;
  std::set<std::uint64_t> seen_;
  OperatorResult result_{info_.name};
};

}  // namespace

OperatorResult check_far_calls(const OperatorInfo& info, const Claims& claims, const Settings& settings,
                               Generator& generator, Executor& executor, const std::vector<Finding>& known) {
  const bool is_wanted =
      settings.variants && std::ranges::any_of(selected_checks(settings), &Check::is_cheap);
  // The `out=` and in-place forms nearly always share their kernel with the functional one.
  const bool is_spared = claims.brief && std::ranges::any_of(info.returns, &Parameter::written);
  if (!is_wanted || is_spared) return {info.name};
  return Expedition(info, claims.brief, settings, generator, executor, known).run();
}

}  // namespace opvet
