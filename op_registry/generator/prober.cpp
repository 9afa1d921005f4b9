#include "op_registry/generator/prober.h"

#include <utility>

#include "model/text.h"
#include "op_registry/generator/safety.h"

namespace opvet {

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
  Probe answer = executor_.probe(*call, ProbeDepth::Forward);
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
