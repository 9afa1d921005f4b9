#include "assertions/in_process.h"

#include <ATen/autocast_mode.h>
#include <c10/core/DefaultDtype.h>
#include <fmt/format.h>

#include <atomic>
#include <future>
#include <mutex>

#include "checker/checks.h"
#include "checker/engine.h"
#include "checker/run/device.h"
#include "checker/run/reference.h"
#include "checker/run/threads.h"
#include "model/call_json.h"
#include "model/error.h"
#include "model/text.h"
#include "op_registry/binding.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"
#include "op_registry/tensors/handle.h"
#include "reports/terminal.h"
#include "subclass_wrapper/tensor_walk.h"
#include "subclass_wrapper/wrapper.h"

namespace opvet {
namespace {

constexpr auto kInterruptInterval = std::chrono::milliseconds(50);

thread_local bool checking = false;

void apply_tolerance(const CheckOptions& options, Claims& claims) {
  if (options.rtol.has_value() != options.atol.has_value())
    throw InputError("give both rtol and atol, or neither");
  if (!options.rtol) return;
  if (!(*options.rtol >= 0) || !(*options.atol >= 0)) throw InputError("rtol and atol must not be negative");
  claims.tolerance = {*options.rtol, *options.atol};
}

void mark_written(const std::string& written, OperatorInfo& info) {
  std::vector<std::string> names;
  bool found = false;
  for (Parameter& argument : info.arguments) {
    names.push_back(argument.name);
    if (argument.name == written || argument.name.starts_with(written + "[")) argument.written = found = true;
  }
  if (found) return;
  throw InputError(fmt::format("mutates_args names '{}', which is not a tensor argument of {}{}", written,
                               info.name, did_you_mean(written, names)));
}

Subject with_options(Subject subject, const CheckOptions& options) {
  apply_tolerance(options, subject.claims);
  for (const std::string& written : options.mutates_args) mark_written(written, subject.info);
  if (options.reference.op.empty() && !options.reference.function) return subject;
  subject.reference = options.reference.function ? options.reference.function
                                                 : find_reference(subject.info, options.reference.op);
  subject.why_no_reference.clear();
  return subject;
}

/// A call holds no generator: the operator draws from the default one, which is seeded for each execution.
c10::IValue describable(const c10::IValue& value) { return value.isGenerator() ? c10::IValue() : value; }

std::string device_of(const LiveArguments& arguments) {
  std::string device = "cpu";
  const auto look = [&](const at::Tensor& tensor, int /*element*/) {
    if (tensor.defined() && !tensor.is_cpu()) device = tensor.device().str();
  };
  for (const c10::IValue& value : arguments.positional) for_each_tensor_in(value, look);
  for (const auto& [name, value] : arguments.named) for_each_tensor_in(value, look);
  return device;
}

class InterruptibleMonitor final : public Monitor {
 public:
  explicit InterruptibleMonitor(const std::atomic<bool>& interrupted) : interrupted_(interrupted) {}

  bool is_interrupted() const override { return interrupted_; }

 private:
  const std::atomic<bool>& interrupted_;
};

OperatorResult run_inquiry(const Inquiry& inquiry, const Context& context,
                           const std::atomic<bool>& interrupted) {
  checking = true;
  // As in a worker. A team of threads would only spin beside tensors this small.
  const Threads one(1);
  Call call = call_from_arguments(inquiry.subject.info, inquiry.arguments);
  call.context = context;
  Settings settings = settings_from(inquiry.options);
  if (inquiry.options.device.empty()) settings.device = device_of(inquiry.arguments);
  settings.in_python = inquiry.in_python;
  settings.triton_interpreter = inquiry.triton_interpreter;
  if (settings.device != "cpu") start_device(settings.device);
  return check_calls(inquiry.subject, {std::move(call)}, settings, inquiry.only_check,
                     InterruptibleMonitor(interrupted));
}

}  // namespace

Settings settings_from(const CheckOptions& options) {
  Settings settings{select_rules(options.select, options.ignore), options.seed, options.variants};
  if (!options.device.empty()) settings.device = options.device;
  return settings;
}

SpecSet specs_from(const CheckOptions& options) {
  return options.specs.empty() ? SpecSet::built_in() : SpecSet::load(options.specs);
}

Subject subject_named(std::string_view op, const CheckOptions& options) {
  if (!options.mutates_args.empty() && !is_python_name(op))
    throw InputError("mutates_args is for callables: an operator's schema says what it writes");
  const OperatorInfo& info = reread_operator(canonical_operator_name(op));
  Claims claims = specs_from(options).claims_for(info);
  return with_options(operator_subject(info, std::move(claims)), options);
}

Subject subject_calling(std::string name, const std::vector<std::string>& argument_names,
                        BoxedFunction function, const CheckOptions& options) {
  Subject subject = callable_subject(std::move(name), argument_names, std::move(function));
  if (subject.info.is_python()) {
    // Wildcards in a spec may be meant for it.
    subject.info.kernels = {std::string(kFunctionKernel)};
    adopt_claims(subject, specs_from(options).claims_for(subject.info));
  }
  return with_options(std::move(subject), options);
}

Call call_from_arguments(const OperatorInfo& info, const LiveArguments& arguments) {
  // A schema of just what was given turns it into a call, which binding then judges against the real one.
  OperatorInfo given{info.name};
  std::vector<c10::IValue> values;
  const auto add = [&](std::optional<std::size_t> index, Parameter fallback, const c10::IValue& value) {
    Parameter& parameter = given.arguments.emplace_back(index ? info.arguments[*index] : fallback);
    parameter.keyword_only = parameter.keyword_only || fallback.keyword_only;
    parameter.default_value.reset();
    for_each_tensor_in(
        values.emplace_back(describable(value)), [&](const at::Tensor& tensor, int /*element*/) {
          if (!tensor.defined() || !is_subclass(tensor)) return;
          throw InputError(fmt::format(
              "argument '{}' of {} is a tensor subclass, which the checks would bypass; pass a plain tensor",
              parameter.name, info.name));
        });
  };
  if (arguments.positional.size() > info.arguments.size()) {
    throw InputError(fmt::format("{} takes at most {} arguments, but {} were given; its schema is {}",
                                 info.name, info.arguments.size(), arguments.positional.size(), info.schema));
  }
  for (std::size_t i = 0; i < arguments.positional.size(); ++i) add(i, {}, arguments.positional[i]);
  for (const auto& [name, value] : arguments.named)
    add(info.argument_index(name), {.name = name, .keyword_only = true}, value);
  return make_call(info, bind_call(info, call_from_stack(given, values)), Origin::Given);
}

Context current_context() {
  Context context;
  if (const c10::ScalarType dtype = c10::get_default_dtype_as_scalartype(); dtype != c10::kFloat)
    context.default_dtype = from_torch(dtype);
  if (at::autocast::is_autocast_enabled(c10::kCPU))
    context.autocast = from_torch(at::autocast::get_autocast_dtype(c10::kCPU));
  return context;
}

bool is_subclass(const at::Tensor& tensor) {
  return tensor.key_set().has(c10::DispatchKey::Python) || why_unwrappable(tensor) == "subclass";
}

bool is_checking() { return checking; }

Report check_in_process(Inquiry inquiry) {
  if (checking) throw InputError("a check cannot start another");
  // Executions set the default dtype, the allocator's fill and the seed, which all threads share.
  static std::mutex one_at_a_time;
  const std::scoped_lock turn(one_at_a_time);
  const auto start = std::chrono::steady_clock::now();
  OperatorResult result;
  std::atomic<bool> interrupted = false;
  std::future<void> done = std::async(std::launch::async, [&, context = current_context()] {
    inquiry.host([&] { result = run_inquiry(inquiry, context, interrupted); });
  });
  while (done.wait_for(kInterruptInterval) == std::future_status::timeout) {
    if (!interrupted) interrupted = inquiry.is_interrupted();
  }
  done.get();
  return make_report(std::move(result), start);
}

Report make_report(OperatorResult result, std::chrono::steady_clock::time_point start) {
  Report report{result.status() == Status::Pass};
  report.opvet_failed = result.status() == Status::Error;
  for (const Finding& finding : result.findings) {
    report.findings.push_back({std::string(name_of(finding.rule)), std::string(name_of(finding.severity)),
                               finding.message, finding.location.file, finding.location.line,
                               to_line(finding.call), std::string(name_of(finding.standing)),
                               finding.inherited});
  }
  for (const auto& [name, outcome] : result.checks)
    report.checks[name] = {std::string(name_of(outcome.status)), outcome.runs, outcome.reason};
  Run run{.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  run.environment.checks = rules_by_check({});
  add_operator(run, std::move(result));
  report.text = render_run(run, {});
  return report;
}

Report check_boxed(std::string_view op, const std::vector<c10::IValue>& arguments,
                   const CheckOptions& options) {
  return check_in_process({subject_named(op, options), {arguments}, options});
}

Report check_boxed(std::string_view name, const BoxedFunction& function,
                   const std::vector<c10::IValue>& arguments, const CheckOptions& options) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < arguments.size(); ++i) names.push_back(fmt::format("arg{}", i));
  return check_in_process(
      {subject_calling(std::string(name), names, function, options), {arguments}, options});
}

}  // namespace opvet
