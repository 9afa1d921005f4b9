#include "runner/check_task.h"

#include <fmt/format.h>

#include <algorithm>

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
  for (const Call& call : job.replay) {
    OperatorResult part = executor.check(call, {});
    // The counts describe the run's own calls, unless there is no other.
    if (result.calls > 0) part.calls = 0;
    part.rejected = 0;
    if (!result.reason.empty()) part.reason.clear();
    merge(result, std::move(part));
  }
}

}  // namespace opvet
