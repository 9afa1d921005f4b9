#include "cli/workload.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/checks.h"
#include "checker/engine.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "model/error.h"
#include "model/random.h"
#include "model/text.h"
#include "model/version.h"
#include "op_registry/registry.h"
#include "reports/printable.h"
#include "runner/channel.h"
#include "runner/device_probe.h"
#include "runner/host_limits.h"
#include "runner/scheduler.h"

namespace opvet {
namespace {

/// Each has a context of its own in the device's memory, and they take turns on it.
constexpr int kDeviceWorkers = 2;

Plan make_plan(const Options& options, const Host& host) {
  Plan plan{host};
  Settings& settings = plan.settings;
  settings.rules = select_rules(options.select, options.ignore);
  if (settings.rules.empty()) throw InputError("--select and --ignore leave no rule to check");
  settings.seed = options.seed.value_or(settings.seed);
  settings.variants = !options.no_variants;
  settings.device = options.device.value_or(settings.device);
  settings.in_python = static_cast<bool>(host.import_module);
  settings.triton_interpreter = options.triton_interpreter;
  if (settings.triton_interpreter && settings.has_device())
    throw InputError("--triton-interpreter runs on CPU, so it does not go with --device " + settings.device);
  keep_only_checks(options.checks, settings);
  const HostLimits limits = host_limits();
  plan.processes = options.jobs.value_or(
      std::min(limits.default_jobs(), settings.has_device() ? kDeviceWorkers : kMostJobs));
  plan.timeout = options.timeout.value_or(plan.timeout);
  plan.memory_limit =
      options.memory_limit.value_or(limits.default_memory_limit(plan.processes, plan.memory_limit));
  return plan;
}

Environment describe_environment(const Options& options, const Plan& plan, const std::vector<Job>& jobs) {
  Environment environment{
      std::string(version()), torch_version(),      plan.host.name,         options.command,
      plan.settings.seed,     plan.settings.device, plan.settings.variants, plan.settings.rules.names()};
  environment.checks = rules_by_check(plan.settings);
  environment.complete = !options.new_only && (options.calls_files.empty() || options.calls_are_the_configs);
  environment.triton_interpreter = options.triton_interpreter;
  environment.patterns = options.patterns;
  environment.libraries = options.libraries;
  environment.imports = options.imports;
  environment.specs = options.specs;
  environment.calls_files = options.calls_files;
  std::uint64_t selection = 0;
  for (const Job& job : jobs) selection = mix(selection, stable_hash(job.info->schema));
  environment.selection = fmt::format("{:016x}", selection);
  return environment;
}

/// `3 loaded operators: a, b, c`
std::string listed(std::vector<std::string> names, std::string_view noun) {
  constexpr std::size_t kMostNamed = 8;
  const std::string count = counted(std::ssize(names), noun);
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.emplace_back("...");
  }
  return fmt::format("{}: {}", count, fmt::join(names, ", "));
}

/// Calls on the command line are often a single reproducer, so what they leave out only gets a note.
void set_aside_uncovered(Workload& workload) {
  std::vector<std::string> names;
  for (const Job& job : workload.jobs) {
    if (job.uncovered) names.push_back(job.info->name);
  }
  if (std::erase_if(workload.jobs, [](const Job& job) { return job.uncovered; }) == 0) return;
  workload.notes.push_back("the calls files leave out " + listed(std::move(names), "loaded operator"));
}

/// Beside operators, Functions are mostly their derivatives, so they are checked only when asked for.
void mention_functions(const Options& options, std::vector<std::string> functions, Workload& workload) {
  if (!options.patterns.empty() || functions.empty()) return;
  const std::string pattern = pattern_of_functions(functions.front());
  std::erase_if(functions, [&](const std::string& name) {
    return std::ranges::any_of(workload.jobs, [&](const Job& job) { return job.info->defined_as == name; });
  });
  if (functions.empty()) {
    if (options.calls_files.empty() && has(options.imports, pattern.substr(0, pattern.find(".*"))))
      workload.notes.push_back(
          fmt::format("'{}' would also search the submodules that the import leaves out", pattern));
    return;
  }
  workload.notes.push_back(fmt::format("a pattern such as '{}' would also check {}", pattern,
                                       listed(std::move(functions), "autograd.Function")));
}

/// Leaves out the operators that `--new-only` skips, and tells the others what the baseline holds of them.
void apply_baseline(const Options& options, Workload& workload) {
  if (!options.gate.baseline) return;
  const Baseline& baseline = *options.gate.baseline;
  std::erase_if(workload.jobs, [&](const Job& job) {
    return options.new_only && baseline.knows(job.info->name, job.info->schema);
  });
  for (Job& job : workload.jobs) job.known = baseline.find(job.info->name);
}

}  // namespace

Workload prepare_workload(const Options& options, const Host& host) {
  Workload workload{make_plan(options, host)};
  std::vector<std::string> loaded = load_operators(options, host);
  const std::vector<std::string> functions = host.functions();
  // A config with calls files had to cover only operators before Functions could be checked.
  if ((loaded.empty() && options.calls_files.empty()) || options.command == "init")
    loaded.insert(loaded.end(), functions.begin(), functions.end());
  require_device(workload.plan.settings.device, host);
  workload.plan.specs = SpecSet::load(options.specs);
  workload.jobs = select_jobs(options, loaded);
  workload.notes = host.notes();
  if (options.triton_interpreter) workload.notes.emplace_back(kInterpreterNote);
  mention_functions(options, functions, workload);
  if (!options.calls_are_the_configs) set_aside_uncovered(workload);
  if (!options.specs.empty() && workload.plan.settings.rules.has(Rule::ValuesReference)) {
    for (const Job& job : workload.jobs)
      require_reference(*job.info, workload.plan.specs.claims_for(*job.info));
  }
  apply_baseline(options, workload);
  workload.environment = describe_environment(options, workload.plan, workload.jobs);
  workload.shard = options.shard;
  std::erase_if(workload.jobs, [&](const Job& job) { return !options.shard.owns(job.info->name); });
  return workload;
}

Run run_workload(const Workload& workload, const Task& task, std::vector<std::string>* texts) {
  const Clock::time_point start = Clock::now();
  Progress progress(workload.jobs.size());
  Schedule schedule = run_jobs(workload.plan, workload.jobs, task,
                               [&](const JobResult& done) { progress.advance(done.result); });
  Run run{workload.environment, workload.shard, schedule.interrupted};
  run.notes = workload.notes;
  for (JobResult& done : schedule.results) {
    add_operator(run, std::move(done.result));
    if (texts != nullptr) texts->push_back(std::move(done.text));
  }
  run.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return run;
}

}  // namespace opvet
