// A Trial is one call of one subject, made ready to be executed many times. Every execution starts from the
// same state: fresh tensors, the same seed, the same contents in new memory, the call's default dtype and
// autocast.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checker/run/monitor.h"
#include "checker/run/outputs.h"
#include "checker/run/raised.h"
#include "checker/run/subject.h"
#include "model/settings.h"

namespace opvet {

class Derivatives;
class Sweep;

/// Numbers of slots, or of outputs.
using Indices = std::vector<std::size_t>;

/// What newly allocated tensor memory holds.
enum class Fill : std::uint8_t { Junk, Zero };

/// How much work a trial is spared because others do it, as the smaller forms of a large call do.
enum class Spared : std::uint8_t {
  Nothing,
  Variants,    ///< Its dtype variants, its rarer layouts, most choices and the costly checks.
  Precisions,  ///< Those, its other precisions, and whatever takes many copies of it.
};

class Trial {
 public:
  /// Keeps the references. Throws InputError if the call doesn't bind, and c10::Error if libtorch cannot
  /// build its tensors.
  Trial(const Subject& subject, Call call, const Settings& settings, Monitor& monitor,
        std::int64_t position = 0);
  /// For `vary`. `values` are those of `call`, and `changes` how they differ from those of `base`.
  Trial(const Trial& base, Call call, std::vector<Value> values, Invented changes, Fill fill);

  /// The same call of another subject with the same parameters.
  Trial(const Trial& base, const Subject& other);

  const Subject& subject() const { return subject_; }
  const OperatorInfo& info() const { return subject_.info; }
  const Settings& settings() const { return settings_; }
  Monitor& monitor() const { return monitor_; }
  bool wants(Rule rule) const { return settings_.rules.has(rule); }
  const Call& call() const { return call_; }
  std::uint64_t seed() const { return call_.context.seed.value_or(settings_.seed); }
  /// How many of the operator's calls came before this one.
  std::int64_t position() const { return position_; }
  /// How it differs from the call that the checks were given.
  Invented changes() const { return changes_; }
  Fill fill() const { return fill_; }
  /// Its variants are spared the same.
  Spared spared() const { return spared_; }
  bool is_spared() const { return spared_ != Spared::Nothing; }
  /// Its results count toward its size, so this comes after the plain execution, and before any check.
  void spare(Spared spared) const { spared_ = spared; }
  /// No trial of another call has the same in this process.
  std::uint64_t serial() const { return serial_; }

  /// The bound arguments, every tensor with its data.
  const std::vector<Value>& values() const { return values_; }
  const Arguments& arguments() const { return arguments_; }
  const std::vector<Slot>& slots() const { return arguments_.slots(); }
  const TensorValue& tensor(std::size_t slot) const { return tensor_at(values_, slots()[slot]); }
  /// The argument that holds the slot. Findings concern this, so that a list's elements make one finding.
  const std::string& argument_name(std::size_t slot) const {
    return info().arguments[slots()[slot].argument].name;
  }
  /// The slots that the call marks as requiring grad.
  Indices marked() const;

  /// The plain execution, in which nothing requires grad. It happens on first use.
  const Attempt<Outputs>& plain() const;
  bool accepted() const { return static_cast<bool>(plain()); }
  const Outputs& expected() const { return *plain(); }
  const Raised& rejection() const { return plain().raised(); }

  /// The elements of the arguments and results, once the plain execution has returned. Until then a variant
  /// has those of its base, and any other trial 0.
  std::int64_t elements_run() const { return elements_run_; }

  /// What its executions so far have left changed in the process, such as `grad mode`. All of it was put
  /// back.
  const std::set<std::string_view>& left_changed() const { return left_changed_; }
  /// The same for the plain execution alone, which may be the first of the process.
  const std::set<std::string_view>& left_changed_plainly() const { return left_changed_plainly_; }

  /// What its executions so far have done in Triton's interpreter: launches, loads and stores.
  std::int64_t kernel_steps() const { return kernel_steps_; }

 private:
  friend class ExecutionScope;
  // These two fill the members below on first use.
  friend const Derivatives& derivatives(const Trial& trial);
  friend Sweep& sweep_of(const Trial& trial);

  const Subject& subject_;
  const Settings& settings_;
  Monitor& monitor_;
  Call call_;
  std::int64_t position_;
  std::uint64_t serial_;
  Invented changes_ = Invented::Nothing;
  Fill fill_ = Fill::Junk;
  mutable Spared spared_ = Spared::Nothing;
  mutable std::int64_t elements_run_ = 0;
  std::vector<Value> values_;
  Arguments arguments_;
  mutable std::optional<Attempt<Outputs>> plain_;
  mutable std::shared_ptr<const Derivatives> derivatives_;
  mutable std::shared_ptr<Sweep> sweep_;
  mutable std::set<std::string_view> left_changed_;
  mutable std::set<std::string_view> left_changed_plainly_;
  mutable std::int64_t kernel_steps_ = 0;
};

/// The values without the data that a trial with this seed would draw anyway.
std::vector<Value> without_drawn_data(std::vector<Value> values, std::uint64_t seed);

/// Memory ran out on a call that opvet made large, or that was large and has run before. That is nobody's
/// fault.
bool is_too_large(const Trial& trial, const Raised& raised);

/// Null, with the reason in `error`, if libtorch cannot build the call's tensors.
std::unique_ptr<Trial> make_trial(const Subject& subject, Call call, const Settings& settings,
                                  Monitor& monitor, std::int64_t position, std::string& error);

}  // namespace opvet
