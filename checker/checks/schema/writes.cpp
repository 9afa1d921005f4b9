// schema/version and schema/unused-write: what becomes of the arguments that a schema declares as written.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "checker/checks/all.h"
#include "checker/compare/memory.h"
#include "checker/judge/findings.h"
#include "checker/run/execute.h"
#include "checker/variants/others.h"
#include "checker/variants/values.h"

namespace opvet {
namespace {

struct Write {
  std::size_t slot;
  bool changed;
  bool counted;  ///< The version counter moved.
};

/// A Module may write its buffers, and need not.
bool is_declared_write(const Slot& slot) { return slot.written && !slot.is_held; }

/// One for each written slot that has elements.
Attempt<std::vector<Write>> observe_writes(const Trial& trial) {
  const Tensors inputs = trial.arguments().fresh();
  const std::vector<Snapshot> before(inputs.begin(), inputs.end());
  std::vector<std::int64_t> versions;
  for (const at::Tensor& input : inputs) versions.push_back(input._version());
  if (const Attempt<Outputs> outputs = execute(trial, inputs); !outputs) return outputs.raised();
  std::vector<Write> writes;
  for (const std::size_t slot : all_slots(trial)) {
    // Through shared memory, a write to another argument would count as one to this.
    if (is_declared_write(trial.slots()[slot]) && inputs[slot].numel() > 0 &&
        trial.tensor(slot).storage.empty())
      writes.push_back(
          {slot, before[slot].change(inputs[slot]).has_value(), inputs[slot]._version() != versions[slot]});
  }
  return writes;
}

bool declares_a_write(const Trial& trial, Findings& findings) {
  const bool declares = std::ranges::any_of(trial.slots(), is_declared_write);
  if (!declares) findings.not_applicable("it declares no write");
  return declares;
}

/// `abs_` leaves a positive number as it is, `clamp_` a small one and `nan_to_num_` a finite one. A flag may
/// wait for a NaN in another argument. Integers stay, since they may be indices.
Variant provoked(const Trial& trial, double factor) {
  std::vector<Value> values = trial.values();
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    if ((!slot.written && !std::isnan(factor)) || !tensor.data) continue;
    if (is_inexact(tensor.dtype)) {
      for (double& number : std::get<std::vector<double>>(tensor.data.edit()))
        number = (number + 0.3) * factor;
    } else if (slot.is_out) {
      flip_elements(tensor);
    }
  }
  return vary(trial, std::move(values));
}

}  // namespace

void check_version(const Trial& trial, Findings& findings) {
  if (!declares_a_write(trial, findings)) return;
  const auto writes = observe_writes(trial);
  if (!writes) return findings.undecided("it raises when run again: " + writes.raised().message);
  findings.not_applicable("it changes no argument");
  for (const Write& write : *writes) {
    if (write.changed || write.counted) findings.compared();
    if (!write.changed || write.counted) continue;
    findings
        .fault(trial, {Rule::SchemaVersion, trial.argument_name(write.slot),
                       fmt::format("writes {}, and leaves its version counter as it was",
                                   trial.slots()[write.slot].name)})
        .cause_is_known = !trial.subject().is_traced_through();
  }
}

void check_unused_write(const Trial& trial, Findings& findings) {
  if (!declares_a_write(trial, findings)) return;
  if (trial.info().has_tag("inplace_view")) return findings.not_applicable("it writes only metadata");
  findings.not_applicable("what it may write is empty or shared");
  std::map<std::string, bool> written;
  const auto observe = [&](const Trial& one) {
    const auto writes = observe_writes(one);
    for (const Write& write : writes ? *writes : std::vector<Write>()) {
      // ATen counts each declared write. Elsewhere only a `custom_op` does, and has a kernel for that.
      const bool count_tells = !trial.info().has_kernel("ADInplaceOrView");
      written[trial.argument_name(write.slot)] |= write.changed || (write.counted && count_tells);
    }
  };
  observe(trial);
  for (const double factor : {-100.0, 100.0, 0.01, double{NAN}}) {
    if (std::ranges::all_of(written, [](const auto& entry) { return entry.second; })) break;
    if (const Variant other = provoked(trial, factor)) observe(*other);
  }
  for (const auto& [name, is_written] : written) {
    findings.compared();
    if (is_written) {
      findings.decided(name);
      continue;
    }
    findings
        .fault(trial, {Rule::SchemaUnusedWrite, name,
                       fmt::format("declares that it writes {}, and no call changed it", name)})
        .cause_is_known = true;
  }
}

}  // namespace opvet
