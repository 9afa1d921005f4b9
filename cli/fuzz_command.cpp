#include "cli/commands.h"
#include "cli/finish.h"
#include "cli/workload.h"
#include "fuzz/corpus.h"
#include "fuzz/far_calls.h"
#include "fuzz/fuzzer.h"

namespace opvet {
namespace {

JobResult fuzz_job(const Plan& plan, FuzzOptions options, const Job& job, Executor& executor) {
  options.replay = job.calls;
  const std::shared_ptr generator = make_generator(*job.info, plan.specs, executor, options.seed);
  options.afterwards = [&](const std::vector<Finding>& known) {
    return check_far_calls(*job.info, plan.specs.claims_for(*job.info), plan.settings, *generator, executor,
                           known);
  };
  OperatorResult result = fuzz_operator(*job.info, generator, executor, options);
  result.source = source_of_calls(*job.info, plan.specs, plan.settings.has_device());
  result.described_at = job.first_call;
  return {std::move(result)};
}

}  // namespace

int fuzz_command(const Options& options, const Host& host) {
  try_outputs(options);
  const Workload workload = prepare_workload(options, host);
  const FuzzOptions fuzzing{.cases = options.cases,
                            .seconds = options.time,
                            .seed = workload.plan.settings.seed,
                            .timeout = workload.plan.timeout,
                            .corpus = options.no_corpus ? "" : options.corpus};
  // An unreadable corpus stops the run now, as any other input does.
  for (const Job& job : workload.jobs) static_cast<void>(Corpus(fuzzing.corpus, job.info->name));
  return finish(options, run_workload(workload, [&](const Job& job, Executor& executor) {
                  return fuzz_job(workload.plan, fuzzing, job, executor);
                }));
}

}  // namespace opvet
