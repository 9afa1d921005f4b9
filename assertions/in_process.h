// What the C++ and Python doors share: from live arguments and options to a Report, without a fork.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "assertions/include/opvet/check.h"
#include "checker/run/subject.h"
#include "model/run.h"
#include "model/settings.h"
#include "op_registry/spec/spec_set.h"

namespace opvet {

struct LiveArguments {
  std::vector<c10::IValue> positional;  ///< May go on into the keyword-only ones.
  std::vector<std::pair<std::string, c10::IValue>> named;
};

/// One call to check.
struct Inquiry {
  Subject subject;
  LiveArguments arguments;
  CheckOptions options;
  std::string only_check;  ///< Empty: every selected one.
  bool in_python = false;
  bool triton_interpreter = false;
  /// Runs the work on the checks' thread, within whatever that thread needs.
  std::function<void(const std::function<void()>& work)> host = [](const auto& work) { work(); };
  /// Asked every few milliseconds on the caller's thread. Once it says so, the checks end with Interruption.
  std::function<bool()> is_interrupted = [] { return false; };
};

/// These throw InputError.
Settings settings_from(const CheckOptions& options);
SpecSet specs_from(const CheckOptions& options);
Subject subject_named(std::string_view op, const CheckOptions& options);
Subject subject_calling(std::string name, const std::vector<std::string>& argument_names,
                        BoxedFunction function, const CheckOptions& options);
Call call_from_arguments(const OperatorInfo& info, const LiveArguments& arguments);

/// The default dtype, and this thread's autocast.
Context current_context();

/// A subclass, a fake tensor or a transform's wrapper: a copy of its values would not behave as it does.
bool is_subclass(const at::Tensor& tensor);

/// Waits for a new thread to check the call, so that the caller's modes and guards neither affect the checks
/// nor are changed by them. One runs at a time. Throws InputError.
Report check_in_process(Inquiry inquiry);

/// Whether this is the thread of such a check.
bool is_checking();

Report make_report(OperatorResult result, std::chrono::steady_clock::time_point start);

}  // namespace opvet
