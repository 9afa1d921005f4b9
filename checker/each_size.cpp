#include "checker/each_size.h"

#include "op_registry/binding.h"

namespace opvet {
namespace {

constexpr std::string_view kNoSmallerCall =
    "the call is too large for this check, and no smaller one would do; give one too";
constexpr std::string_view kNotReduced =
    "the call is too large for this check, and without variants it is not reduced";

/// Whether the check runs on the call itself, whatever stands in for it.
bool takes_original(const Check& check, const Trial& trial) {
  return !trial.is_spared() || check.takes_large || (check.is_cheap && trial.spared() == Spared::Variants);
}

OperatorResult left_unchecked(const Check& check, const Trial& trial) {
  OperatorResult result{trial.info().name};
  result.checks[std::string(check.name)] = {
      Status::Unchecked, 0, std::string(trial.settings().variants ? kNoSmallerCall : kNotReduced)};
  return result;
}

}  // namespace

OperatorResult check_at_each_size(const Check& check, const Trial& trial, const Reduction& reduction,
                                  const CheckRequest& request, bool is_void) {
  const std::string name(check.name);
  const bool on_original = takes_original(check, trial);
  // What a baseline recorded holds for the call itself alone.
  if (!reduction.small || name == kChangedCheck)
    return on_original ? run_check(check, trial, request, is_void) : left_unchecked(check, trial);

  OperatorResult result = run_check(check, *reduction.small);
  std::string where = "on the reduced call " + describe_call(trial.info(), reduction.small->call());
  if (request.is_too_large) {
    Outcome& outcome = result.checks[name];
    if (outcome.concluded() && (on_original || check.is_cheap))
      outcome.parts["full size"] =
          "the call is too large for the memory or time allowed, so it ran only " + where;
  } else if (check.is_cheap && !on_original) {
    for (const auto& longer : reduction.long_ones) {
      merge(result, run_check(check, *longer));
      where += ", and on " + describe_call(trial.info(), longer->call());
    }
  }
  result.this_call.faults.clear();
  if (on_original && !request.is_too_large) {
    merge(result, run_check(check, trial, request, is_void));
  } else if (Outcome& outcome = result.checks[name]; outcome.concluded() && outcome.reason.empty()) {
    outcome.reason = std::move(where);
  }
  return result;
}

}  // namespace opvet
