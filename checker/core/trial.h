// A Trial is one call of one subject, made ready to be executed many times. Every execution starts from the
// same state: fresh tensors, the same seed, junk in new memory, the call's default dtype and autocast.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

#include "checker/core/monitor.h"
#include "checker/core/outputs.h"
#include "checker/core/raised.h"
#include "checker/core/subject.h"
#include "model/settings.h"

namespace opvet {

/// What newly allocated tensor memory holds.
enum class Fill : std::uint8_t { Junk, Zero };

class Trial {
 public:
  /// Keeps the references. Throws InputError if the call doesn't bind.
  Trial(const Subject& subject, Call call, const Settings& settings, Monitor& monitor,
        std::int64_t position = 0);

  const Subject& subject() const { return subject_; }
  const OperatorInfo& info() const { return subject_.info; }
  const Settings& settings() const { return settings_; }
  bool wants(Rule rule) const { return settings_.rules.has(rule); }
  const Call& call() const { return call_; }
  std::uint64_t seed() const { return call_.context.seed.value_or(settings_.seed); }
  /// How many of the operator's calls came before this one.
  std::int64_t position() const { return position_; }

  /// The bound arguments, every tensor with its data.
  const std::vector<Value>& values() const { return values_; }
  const Arguments& arguments() const { return arguments_; }
  const std::vector<Slot>& slots() const { return arguments_.slots(); }

  /// One execution on `tensors`, one for each slot. A written leaf that requires grad is cloned first.
  /// Throws what the operator throws.
  Outputs run(const Tensors& tensors) const;

  /// The plain execution, in which nothing requires grad. It happens on first use.
  bool accepted() const;
  const Outputs& expected() const;  ///< Only if accepted.
  const Raised& rejection() const;  ///< Only if not.

  /// The slots to differentiate in: those that the call marks; if it marks none and variants are on, the
  /// floating inputs that the operator and its spec allow.
  const std::vector<std::size_t>& differentiated() const;
  /// It was opvet, not the call, that chose those.
  bool grad_is_implied() const;

  /// The same subject with other bound values or another context; null if that cannot be built or is known to
  /// be fatal.
  std::unique_ptr<Trial> variant(std::vector<Value> values) const {
    return variant(std::move(values), call_.context);
  }
  /// `origin` replaces the call's: Guessed suits a variant that may break a precondition.
  std::unique_ptr<Trial> variant(std::vector<Value> values, const Context& context,
                                 std::optional<Origin> origin = {}) const;

  /// A finding that this call reproduces, at the rule's severity. `text` continues the operator's name:
  /// "returns int64, but its Meta kernel infers int32".
  Finding finding(Rule rule, std::string concerns, std::string_view text) const;

  /// Work that several checks of this call share: the T made by `T(*this)` on first use.
  template <class T>
  T& shared() const {
    auto& held = shared_[typeid(T)];
    if (!held) held = std::make_shared<T>(*this);
    return *static_cast<T*>(held.get());
  }

  Fill fill = Fill::Junk;  ///< For the executions that follow.

 private:
  friend class ExecutionScope;

  Trial(const Trial& base, Call call, std::vector<Value> values);

  const Subject& subject_;
  const Settings& settings_;
  Monitor& monitor_;
  Call call_;
  std::int64_t position_;
  std::uint64_t serial_;
  std::vector<Value> values_;
  Arguments arguments_;
  mutable std::optional<std::variant<Outputs, Raised>> plain_;
  mutable std::optional<std::vector<std::size_t>> differentiated_;
  mutable std::map<std::type_index, std::shared_ptr<void>> shared_;
};

}  // namespace opvet
