#include "subclass_wrapper/watch.h"

#include <algorithm>
#include <atomic>

#include "subclass_wrapper/interceptor.h"

namespace opvet {
namespace {

constexpr std::size_t kMostViolations = 256;

std::recursive_mutex one_at_a_time;
std::atomic<Watch*> current_watch = nullptr;

}  // namespace

Watch::Watch(WatchOptions options)
    : turn_(one_at_a_time), outer_(current_watch), options_(std::move(options)) {
  install_interceptor();
  if (options_.trace) trace_.emplace();
  current_watch = this;
}

Watch::~Watch() {
  ShadowStorage::settle();
  current_watch = outer_;
}

Watch* Watch::current() { return current_watch; }

bool Watch::metadata_is_frozen() {
  const Watch* watch = current();
  return watch != nullptr && watch->options_.freeze_metadata;
}

void Watch::allow_resize(const at::Tensor& tensor) { resizable_.push_back(tensor); }

bool Watch::may_resize(const c10::TensorImpl* tensor) const {
  return std::ranges::count(resizable_, tensor, &at::Tensor::unsafeGetTensorImpl) != 0;
}

void Watch::report(Rule rule, std::string offender, std::string_view detail) {
  Watch* watch = current();
  if (watch == nullptr) return;
  Violation violation{rule, std::move(offender), std::string(detail), Backtrace::capture()};
  const std::scoped_lock lock(watch->mutex_);
  const bool known = std::ranges::any_of(watch->violations_, [&](const Violation& other) {
    return other.rule == rule && other.offender == violation.offender &&
           other.backtrace == violation.backtrace;
  });
  if (known || watch->violations_.size() >= kMostViolations) return;
  if (watch->trace_) {
    violation.trace = watch->trace_->calls();
    const auto& subject = watch->options_.subject;
    violation.culprits = watch->trace_->culprits(rule, violation.offender,
                                                 subject ? c10::toString(subject->operator_name()) : "");
  }
  watch->violations_.push_back(std::move(violation));
}

std::vector<Violation> Watch::violations() {
  const std::scoped_lock lock(mutex_);
  return violations_;
}

void Watch::restore(std::vector<Violation> violations) {
  const std::scoped_lock lock(mutex_);
  violations_ = std::move(violations);
}

}  // namespace opvet
