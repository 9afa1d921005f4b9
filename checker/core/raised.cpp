#include "checker/core/raised.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <atomic>

#include "checker/core/script_errors.h"
#include "checker/core/wording.h"
#include "model/text.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

std::atomic<const ScriptErrors*> script_errors = nullptr;

bool says_not_implemented(std::string_view message) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"not implemented", "Not implemented", "not yet implemented",
                                              "no autograd formula", "not differentiable",
                                              "support automatic differentiation", "You must implement the",
                                              "jvp is not", "once_differentiable"},
      [&](std::string_view phrase) { return message.find(phrase) != std::string_view::npos; });
}

}  // namespace

void set_script_errors(const ScriptErrors* errors) { script_errors = errors; }

void forget_script_error() {
  if (const ScriptErrors* errors = script_errors) errors->forget();
}

Raised describe_exception(bool with_location) {
  const ScriptErrors* errors = script_errors;
  if (const auto raised = errors != nullptr ? errors->describe(with_location) : std::nullopt) {
    return {first_line(raised->message), raised->not_implemented || says_not_implemented(raised->message),
            raised->location};
  }
  try {
    throw;
  } catch (const c10::Error& error) {
    const std::string_view text = error.what_without_backtrace();
    Raised raised{first_line(text), dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr ||
                                        says_not_implemented(text)};
    const Backtrace* backtrace = with_location ? backtrace_of(error) : nullptr;
    if (backtrace != nullptr) raised.location = blame(*backtrace);
    return raised;
  } catch (const std::exception& error) {
    const std::string message = first_line(error.what());
    return {message, message.starts_with("NotImplementedError") || says_not_implemented(message)};
  } catch (...) {
    return {"an exception that is not a std::exception"};
  }
}

bool is_refusal(const Raised& raised) {
  // These are PyTorch's words for a formula that gave nonsense, which happen to read like a refusal.
  const bool accident =
      mentions(raised.message, {"trying to set a forward gradient", "unsupported operation:"});
  return raised.not_implemented ||
         (!accident &&
          mentions(raised.message, {"non-differentiable", "not support", "n't support", "unsupported",
                                    "not yet", "only support", "only implemented"}));
}

}  // namespace opvet
