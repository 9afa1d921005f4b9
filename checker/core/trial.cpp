#include "checker/core/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "checker/core/autodiff.h"
#include "checker/core/execution_scope.h"
#include "checker/core/make_finding.h"
#include "model/random.h"
#include "op_registry/binding.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

std::atomic<std::uint64_t> last_serial = 0;

std::vector<Value> with_data(std::vector<Value> values, std::uint64_t seed) {
  std::uint64_t count = 0;
  for (Value& value : values) {
    for_each_tensor(value, [&](TensorValue& tensor) { draw_missing_data(tensor, mix(seed, count++)); });
  }
  return values;
}

/// Where memory is shared, within a tensor or between two, the last value written is the one that counts.
void read_back_shared_values(const Arguments& arguments, std::vector<Value>& values) {
  for (std::size_t i = 0; i < arguments.slots().size(); ++i) {
    TensorValue& value = tensor_at(values, arguments.slots()[i]);
    const at::Tensor& tensor = arguments.originals()[i];
    if (value.layout != Layout::Strided || tensor.is_quantized()) continue;
    if (!value.storage.empty() || !tensor.is_non_overlapping_and_dense())
      value.data = from_tensor(tensor).data;
  }
}

enum class Differentiable : std::uint8_t { No, ForwardOnly, Yes };

Differentiable try_differentiating(const Trial& trial, const std::vector<std::size_t>& slots) {
  std::optional<Graph> graph;
  try {
    graph = record_graph(trial, trial.arguments().fresh(), slots);
    if (!graph->differentiable.empty()) gradients(trial, *graph, random_gradients(trial, *graph));
  } catch (const std::exception&) {
    if (!graph) return Differentiable::No;
    if (describe_exception().not_implemented) return Differentiable::ForwardOnly;
  }
  return Differentiable::Yes;
}

std::vector<std::size_t> implied_slots(const Trial& trial) {
  std::vector<std::size_t> slots;
  if (!trial.settings().variants || std::ranges::any_of(trial.slots(), &Slot::is_out) || !trial.accepted())
    return slots;
  for (std::size_t i = 0; i < trial.slots().size(); ++i) {
    const Slot& slot = trial.slots()[i];
    const Dtype dtype = tensor_at(trial.values(), slot).dtype;
    const bool allowed =
        trial.subject().claims.argument(trial.info().arguments[slot.argument].name).differentiable;
    if (allowed && is_inexact(dtype) && size_of(dtype) > 1) slots.push_back(i);
  }
  if (slots.empty() || try_differentiating(trial, slots) == Differentiable::Yes) return slots;
  std::map<Differentiable, std::vector<std::size_t>> by_answer;
  for (const std::size_t slot : slots) by_answer[try_differentiating(trial, {slot})].push_back(slot);
  return by_answer[by_answer.contains(Differentiable::Yes) ? Differentiable::Yes
                                                           : Differentiable::ForwardOnly];
}

}  // namespace

Trial::Trial(const Subject& subject, Call call, const Settings& settings, Monitor& monitor,
             std::int64_t position)
    : subject_(subject),
      settings_(settings),
      monitor_(monitor),
      call_(std::move(call)),
      position_(position),
      serial_(++last_serial),
      values_(with_data(bind_call(subject.info, call_), seed())),
      arguments_(subject.info, values_) {
  read_back_shared_values(arguments_, values_);
}

Trial::Trial(const Trial& base, Call call, std::vector<Value> values)
    : subject_(base.subject_),
      settings_(base.settings_),
      monitor_(base.monitor_),
      call_(std::move(call)),
      position_(base.position_),
      serial_(++last_serial),
      values_(with_data(std::move(values), seed())),
      arguments_(subject_.info, values_) {
  read_back_shared_values(arguments_, values_);
}

Outputs Trial::run(const Tensors& tensors) const {
  const ExecutionScope scope(*this);
  Tensors inputs = tensors;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (slots()[i].written && inputs[i].requires_grad() && inputs[i].is_leaf()) inputs[i] = inputs[i].clone();
  }
  torch::jit::Stack stack = arguments_.stack(inputs);
  try {
    subject_.invoke(stack);
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    throw std::runtime_error(describe_exception().message);
  }
  return collect_outputs(stack, slots(), inputs);
}

bool Trial::accepted() const {
  if (!plain_) {
    try {
      plain_ = run(arguments_.fresh());
    } catch (const std::exception&) {
      plain_ = describe_exception();
    }
  }
  return std::holds_alternative<Outputs>(*plain_);
}

const Outputs& Trial::expected() const {
  TORCH_CHECK(accepted(), "the call was rejected");
  return std::get<Outputs>(*plain_);
}

const Raised& Trial::rejection() const {
  TORCH_CHECK(!accepted(), "the call was accepted");
  return std::get<Raised>(*plain_);
}

bool Trial::grad_is_implied() const { return std::ranges::none_of(slots(), &Slot::requires_grad); }

const std::vector<std::size_t>& Trial::differentiated() const {
  if (!differentiated_) differentiated_ = grad_is_implied() ? implied_slots(*this) : marked_slots(slots());
  return *differentiated_;
}

std::unique_ptr<Trial> Trial::variant(std::vector<Value> values, const Context& context,
                                      std::optional<Origin> origin) const {
  Call call = make_call(info(), values, origin.value_or(call_.origin), context);
  if (monitor_.is_fatal(call)) return nullptr;
  try {
    return std::unique_ptr<Trial>(new Trial(*this, std::move(call), std::move(values)));
  } catch (const std::exception&) {
    return nullptr;  // Sparse and mkldnn tensors exist in only some dtypes.
  }
}

Finding Trial::finding(Rule rule, std::string concerns, std::string_view text) const {
  return make_finding(info(), call_, seed(), rule, std::move(concerns), text);
}

}  // namespace opvet
