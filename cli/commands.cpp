#include "cli/commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/finish.h"
#include "cli/workload.h"
#include "op_registry/generator/generator.h"
#include "reports/shards.h"
#include "reports/tally.h"
#include "reports/terminal.h"
#include "runner/check_task.h"

namespace opvet {

int check_command(const Options& options, const Host& host) {
  try_outputs(options);
  const Workload workload = prepare_workload(options, host);
  return finish(options, run_workload(workload, [&](const Job& job, Executor& executor) {
                  return check_operator(workload.plan, job, executor);
                }));
}

int list_command(const Options& options, const Host& host) {
  Options listing = options;
  if (options.patterns.empty() && options.libraries.empty() && options.imports.empty() &&
      options.calls_files.empty())
    listing.patterns = {"*"};
  const Workload workload = prepare_workload(listing, host);
  for (const Job& job : workload.jobs) {
    const std::string source = job.uncovered       ? "none in the calls files"
                               : job.calls.empty() ? source_of_calls(*job.info, workload.plan.specs,
                                                                     workload.plan.settings.has_device())
                                                   : fmt::format("given ({})", job.calls.size());
    const std::string kernels =
        job.info->kernels.empty() ? "none" : fmt::to_string(fmt::join(job.info->kernels, ", "));
    fmt::print("{}\n    kernels: {}\n    calls:   {}\n", printable(job.info->schema), kernels, source);
  }
  return 0;
}

int report_command(const Options& options) {
  try_outputs(options);
  std::vector<FiledRun> shards;
  shards.reserve(options.reports.size());
  for (const std::string& path : options.reports) shards.push_back(read_report(path));
  Run run = merge_shards(std::move(shards));
  if (!options.gate.baseline && tally_of(run).baselined > 0) {
    run.notes.emplace_back(
        "the run was made with a baseline, which counts here only if --baseline or opvet.toml names it");
  }
  return finish(options, std::move(run));
}

int explain_command(const Options& options) {
  const RuleSet named = options.rule.empty() ? RuleSet() : RuleSet::parse({options.rule});
  const char* gap = "";
  for (const RuleInfo& rule : all_rules()) {
    if (options.rule.empty())
      fmt::print("{:<21} {:<8} {}\n", rule.name, name_of(rule.severity), rule.summary);
    if (named.has(rule.rule)) fmt::print("{}{}", std::exchange(gap, "\n"), render_rule(rule));
  }
  return 0;
}

}  // namespace opvet
