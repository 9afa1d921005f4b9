#include "op_registry/generator/prober.h"

#include <algorithm>
#include <utility>

#include "model/text.h"
#include "op_registry/generator/safety.h"

namespace opvet {
namespace {

/// Enough to try every kind of tensor, and a few other dtypes.
constexpr int kMostNotHere = 12;
/// A launch in Triton's interpreter takes milliseconds.
constexpr int kMostFutileLaunches = 400;

}  // namespace

std::optional<Call> Prober::call_for(const Sketch& sketch) const {
  SeededChooser chooser(0);
  return fill_in(info_, sketch, chooser, Reach::Small);
}

const Probe& Prober::probe(const Sketch& sketch) {
  std::string key = key_of(sketch);
  if (const auto known = answers_.find(key); known != answers_.end()) return known->second;
  if (!halt_.empty()) return untried_;
  const std::optional<Call> call = call_for(sketch);
  if (!call) return untried_;
  ++probes_;
  Probe answer = executor_.probe(*call, depth_);
  if (answer.accepted() && answer.misfits)
    answer = {.error = "backward shows that its sizes do not fit", .steps = answer.steps};
  note_futility(answer);
  // The operator never saw such a call, so the error says nothing about it.
  if (answer.answer == Probe::Answer::Unbuildable) answer.error.clear();
  if (answer.killed()) {
    halted_for_good_ = answer.answer == Probe::Answer::Hung;
    if (--crashes_left_ <= 0 || halted_for_good_)
      halt_ = "guessed calls kill it: " + first_line(answer.error);
  } else if (!answer.accepted() && reaches_outside(answer.error)) {
    halted_for_good_ = true;
    halt_ = "it seems to use files or the network: " + first_line(answer.error);
  }
  return answers_.emplace(std::move(key), std::move(answer)).first->second;
}

void Prober::note_futility(const Probe& answer) {
  has_accepted_ = has_accepted_ || answer.accepted();
  if (has_accepted_) return;
  // A search would find the one size that hides it, and `init` would draft a spec of that.
  if (std::ranges::count(answer.findings, Rule::LayoutBounds, &Finding::rule) != 0) {
    halted_for_good_ = true;
    halt_ = first_line(answer.error);
  }
  // A guess in a dtype that the interpreter lacks says nothing of the others.
  const bool is_of_its_dtype = probes_ > kMostNotHere + 1 && mentions(answer.error, {"bfloat16", "complex"});
  const bool is_not_here = answer.answer == Probe::Answer::NotHere && !is_of_its_dtype;
  futility_ += is_not_here ? kMostFutileLaunches / kMostNotHere : answer.steps > 0 ? 1 : 0;
  if (!has_given_up()) return;
  halted_for_good_ = true;
  halt_ = "no guess leads anywhere";
  if (is_not_here) why_not_here_ = answer.error;
}

bool Prober::has_given_up() const { return futility_ >= kMostFutileLaunches; }

bool Prober::is_differentiable(const Sketch& sketch) {
  const std::optional<Call> call = accepts(sketch) ? call_for(sketch) : std::nullopt;
  return call && executor_.probe(*call, ProbeDepth::Backward).differentiable;
}

void Prober::allow_crashes(int count) {
  crashes_left_ = count;
  if (!halted_for_good_) halt_.clear();
}

std::int64_t output_elements(const Probe& probe) {
  std::int64_t elements = 0;
  for (const Value& output : probe.outputs) {
    for_each_tensor(output, [&](const TensorValue& tensor) { elements += element_count(tensor.shape); });
  }
  return elements;
}

int merit_of(const Probe& probe) {
  const std::int64_t elements = output_elements(probe);
  if (!probe.accepted() || elements > 16 * kMaxDrawnElements) return 0;
  bool has_tensor = false;
  for (const Value& output : probe.outputs) {
    has_tensor = has_tensor || output == Value(List{});
    for_each_tensor(output, [&](const TensorValue&) { has_tensor = true; });
  }
  return 1 + (has_tensor && elements == 0 ? 0 : 2) + (probe.finite ? 1 : 0);
}

}  // namespace opvet
