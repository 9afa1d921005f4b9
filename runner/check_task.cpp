#include "runner/check_task.h"

#include <fmt/format.h>

#include <algorithm>

#include "checker/judge/standing.h"
#include "fuzz/far_calls.h"
#include "model/call_json.h"
#include "op_registry/generator/generator.h"
#include "runner/keeping.h"
#include "runner/replay.h"

namespace opvet {
namespace {

constexpr int kMostHangs = 3;

void check_each(const Job& job, const std::vector<Call>& calls, Executor& executor, OperatorResult& result) {
  int hangs = 0;
  std::vector<KeptCall> candidates;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (hangs == kMostHangs) {
      result.notes.push_back(fmt::format("{} hung on {} calls, so its last {} were not checked", calls[i].op,
                                         hangs, calls.size() - i));
      break;
    }
    const std::string fingerprint = is_vouched_for(calls[i]) ? fingerprint_of(calls[i]) : "";
    const bool was_accepted =
        job.known != nullptr && std::ranges::binary_search(job.known->accepted, fingerprint);
    OperatorResult part = executor.check(
        calls[i], {.position = result.calls, .promise = was_accepted ? Promise::Baseline : Promise::Origin});
    hangs += static_cast<int>(std::ranges::count(part.findings, Rule::RuntimeTimeout, &Finding::rule));
    if (!fingerprint.empty() && part.calls > 0) result.accepted.push_back(fingerprint);
    if (!fingerprint.empty() && part.rejected > 0) add_refused(*job.info, calls[i], part, result);
    if (!part.this_call.call.op.empty()) candidates.push_back(std::exchange(part.this_call, {}));
    merge(result, std::move(part));
  }
  for (KeptCall& candidate : candidates) candidate.lapsed.clear();
  result.kept = worth_keeping({}, std::move(candidates));
}

/// An operator that fails on every real input may still take those, and would pass without a word.
bool are_guesses_without_dimensions(const std::vector<Call>& calls) {
  int tensors = 0;
  std::size_t dimensions = 0;
  for (const Call& call : calls) {
    if (call.origin != Origin::Guessed) return false;
    for_each_tensor_of(call, [&](const TensorValue& tensor) {
      ++tensors;
      dimensions += tensor.shape.size();
    });
  }
  return tensors > 0 && dimensions == 0;
}

}  // namespace

JobResult check_operator(const Plan& plan, const Job& job, Executor& executor) {
  JobResult done{{.op = job.info->name, .source = "given", .described_at = job.first_call}};
  if (job.uncovered) {
    done.result.source = kUncovered;
    done.result.reason = "the calls files of the config have no call of it";
  } else if (job.calls.empty()) {
    done.result.source = source_of_calls(*job.info, plan.specs, plan.settings.has_device());
    const auto generator = make_generator(*job.info, plan.specs, executor, plan.settings.seed);
    const std::vector<Call> calls = generator->samples(plan.settings.seed);
    check_each(job, calls, executor, done.result);
    if (done.result.calls > 0) {
      merge(done.result, check_far_calls(*job.info, plan.specs.claims_for(*job.info), plan.settings,
                                         *generator, executor, done.result.findings));
    }
    if (done.result.calls > 0 && are_guesses_without_dimensions(calls)) {
      done.result.notes.push_back(fmt::format(
          "{} accepted only guesses whose tensors are all 0-dim; if it should take others, give a call",
          job.info->name));
    }
    if (done.result.calls == 0 && !generator->failure().empty()) done.result.reason = generator->failure();
  } else {
    check_each(job, job.calls, executor, done.result);
  }
  return done;
}

}  // namespace opvet
