#include "checker/run/trial.h"

#include <atomic>

#include "checker/run/execute.h"
#include "model/limits.h"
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

Trial::Trial(const Trial& base, Call call, std::vector<Value> values, Invented changes, Fill fill)
    : subject_(base.subject_),
      settings_(base.settings_),
      monitor_(base.monitor_),
      call_(std::move(call)),
      position_(base.position_),
      serial_(++last_serial),
      changes_(base.changes_ | changes),
      fill_(fill),
      spared_(base.spared_),
      elements_run_(base.elements_run_),
      values_(with_data(std::move(values), seed())),
      arguments_(subject_.info, values_) {
  read_back_shared_values(arguments_, values_);
}

Trial::Trial(const Trial& base, const Subject& other)
    : subject_(other),
      settings_(base.settings_),
      monitor_(base.monitor_),
      call_(base.call_),
      position_(base.position_),
      serial_(base.serial_),
      changes_(base.changes_),
      fill_(base.fill_),
      spared_(base.spared_),
      elements_run_(base.elements_run_),
      values_(base.values_),
      arguments_(other.info, values_) {}

Indices Trial::marked() const {
  Indices marked;
  for (std::size_t slot = 0; slot < slots().size(); ++slot) {
    if (slots()[slot].requires_grad) marked.push_back(slot);
  }
  return marked;
}

const Attempt<Outputs>& Trial::plain() const {
  if (plain_) return *plain_;
  const Attempt<Outputs>& outputs = plain_.emplace(execute(*this));
  left_changed_plainly_ = left_changed_;
  if (!outputs) return outputs;
  elements_run_ = element_count(call_);
  for (const at::Tensor& result : outputs->tensors) {
    if (!is_dense(result)) continue;
    elements_run_ += std::min(result.numel(), kMaxElements);
    monitor_.keeping(result.storage().unsafeGetStorageImpl()->_mutable_data_ptr_no_checks());
  }
  return outputs;
}

std::vector<Value> without_drawn_data(std::vector<Value> values, std::uint64_t seed) {
  std::uint64_t count = 0;
  for (Value& value : values) {
    for_each_tensor(value, [&](TensorValue& tensor) {
      if (tensor.data.is_drawn_from(mix(seed, count++))) tensor.data = {};
    });
  }
  return values;
}

bool is_too_large(const Trial& trial, const Raised& raised) {
  return (has_any(trial.call().invented, Invented::Size) || trial.elements_run() > kLargeCall) &&
         is_about(raised, Topic::OutOfMemory);
}

std::unique_ptr<Trial> make_trial(const Subject& subject, Call call, const Settings& settings,
                                  Monitor& monitor, std::int64_t position, std::string& error) {
  try {
    return std::make_unique<Trial>(subject, std::move(call), settings, monitor, position);
  } catch (const c10::Error&) {
    error = "its arguments cannot be built: " + describe_exception().message;
    return nullptr;
  }
}

}  // namespace opvet
