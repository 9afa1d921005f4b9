#include "runner/check_task.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/check_names.h"
#include "op_registry/generator/generator.h"

namespace opvet {
namespace {

constexpr int kMostHangs = 3;

void check_each(const std::vector<Call>& calls, Executor& executor, JobResult& done) {
  int hangs = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (hangs == kMostHangs) {
      done.notes.push_back(fmt::format("{} hung on {} calls, so its last {} were not checked", calls[i].op,
                                       hangs, calls.size() - i));
      return;
    }
    OperatorResult part = executor.check(calls[i], {.position = done.result.calls});
    hangs += static_cast<int>(std::ranges::count(part.findings, Rule::RuntimeTimeout, &Finding::rule));
    merge(done.result, std::move(part));
  }
}

OperatorResult replay(const BaselineEntry& entry, Executor& executor) {
  OperatorResult part = executor.check(entry.call, {.only_check = entry.check});
  if (std::ranges::count(kComplianceChecks, entry.check) != 0 || entry.check == kPlainRun) return part;
  // The other checks derive variants, and from a call that was itself one they reach calls that no run has
  // made. What they find there would fail a baseline that was only just adopted.
  std::erase_if(part.findings, [&](const Finding& finding) { return finding.id() != entry.id; });
  // A wrong derivative is a warning only on complex values that opvet put into a real call, and the stored
  // call no longer shows that.
  if (entry.rule == Rule::AutogradWrong) {
    for (Finding& finding : part.findings) finding.severity = std::min(finding.severity, entry.severity);
  }
  // Some findings come only later, from the operator's whole table.
  if (!part.findings.empty()) part.dtypes = {};
  for (auto& [name, outcome] : part.checks) {
    if (outcome.status != Status::Fail || part.status() == Status::Fail) continue;
    outcome.status = outcome.runs > 0 ? Status::Pass : Status::Inconclusive;
  }
  return part;
}

}  // namespace

JobResult check_operator(const Plan& plan, const Job& job, Executor& executor) {
  JobResult done{{.op = job.info->name, .source = "given", .described_at = job.first_call}};
  if (job.calls.empty()) {
    done.result.source = source_of_calls(*job.info, plan.specs);
    const auto generator = make_generator(*job.info, plan.specs, executor, plan.settings.seed);
    const std::vector<Call> samples = generator->samples(plan.settings.seed);
    if (samples.empty()) done.result.reason = generator->failure();
    check_each(samples, executor, done);
  } else {
    check_each(job.calls, executor, done);
  }
  replay_calls(job, executor, done.result);
  return done;
}

void replay_calls(const Job& job, Executor& executor, OperatorResult& result) {
  for (const BaselineEntry& entry : job.replay) {
    OperatorResult part = replay(entry, executor);
    // The counts describe the run's own calls, unless there is no other.
    if (result.calls > 0) part.calls = 0;
    if (result.calls + result.rejected > 0) part.rejected = 0;
    if (!result.reason.empty()) part.reason.clear();
    const std::vector<Finding> replayed = part.findings;
    merge(result, std::move(part));
    // While an entry's call still shows its fault it stays the witness, so that an update changes nothing.
    const auto witness = std::ranges::find(replayed, entry.id, &Finding::id);
    const auto kept = std::ranges::find(result.findings, entry.id, &Finding::id);
    if (witness == replayed.end() || witness->severity < kept->severity) continue;
    const Finding other = std::exchange(*kept, *witness);
    kept->combinations = other.combinations;
    kept->other_sites = other.other_sites;
    if (!other.location.empty()) kept->other_sites.push_back(other.location);
    std::erase(kept->other_sites, kept->location);
  }
}

}  // namespace opvet
