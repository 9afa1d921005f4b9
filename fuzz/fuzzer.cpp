#include "fuzz/fuzzer.h"

#include <fmt/format.h>
#include <rapidcheck/GenerationFailure.h>
#include <rapidcheck/Random.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "fuzz/call_gen.h"
#include "fuzz/corpus.h"
#include "fuzz/shrink.h"
#include "model/call_codec.h"
#include "model/error.h"
#include "model/random.h"
#include "op_registry/binding.h"

namespace opvet {
namespace {

using Clock = std::chrono::steady_clock;

/// How often one fault is shrunk and confirmed: again if it was flaky, or a smaller call turns up.
constexpr int kMostPursuits = 3;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Campaign {
 public:
  Campaign(const OperatorInfo& info, Executor& executor, const FuzzOptions& options)
      : info_(info), executor_(executor), options_(options), corpus_(options.corpus, info.name) {
    result_.op = info.name;
  }

  void replay() {
    for (const Call& call : options_.replay) absorb(executor_.check(call, {}), nullptr, {});
    for (const Call& call : std::vector(corpus_.calls())) {
      try {
        bind_call(info_, call);
      } catch (const InputError&) {
        continue;  // The schema has changed since.
      }
      ++stats_.replayed;
      absorb(executor_.check(call, {}), nullptr, {});
    }
  }

  void search(const rc::Gen<Call>& calls) {
    const Clock::time_point start = Clock::now();
    const std::int64_t cases =
        options_.cases == 0 && options_.seconds == 0 ? kDefaultFuzzCases : options_.cases;
    double shrinking = 0;
    try {
      while ((cases == 0 || stats_.cases < cases) &&
             (options_.seconds == 0 || seconds_since(start) < options_.seconds)) {
        const auto drawn = calls(rc::Random(mix(mix(options_.seed, stable_hash(info_.name)), stats_.cases)));
        const CheckRequest request{.position = stats_.cases, .timeout = hangs_ ? short_timeout() : 0};
        OperatorResult part = executor_.check(drawn.value(), request);
        ++stats_.cases;
        stats_.accepted += part.calls;
        const Clock::time_point checked = Clock::now();
        absorb(std::move(part), &drawn, request);
        shrinking += seconds_since(checked);
      }
    } catch (const rc::GenerationFailure& failure) {
      result_.reason = failure.what();
    } catch (const InputError& mistake) {
      result_.reason = mistake.what();
      notes_.push_back(fmt::format("the search of {} ended early: {}", info_.name, mistake.what()));
    }
    stats_.seconds = seconds_since(start) - shrinking;
  }

  Fuzzed finish() {
    for (auto& [id, fault] : faults_) result_.findings.push_back(std::move(fault.finding));
    result_.fuzz = stats_;
    return {std::move(result_), std::move(notes_)};
  }

 private:
  struct Fault {
    Finding finding;
    int pursuits = 0;
  };

  double short_timeout() const {
    return options_.timeout == 0 ? kHangTimeout : std::min(options_.timeout, kHangTimeout);
  }

  /// Adds one call's result. `drawn` is null for a call that cannot be shrunk.
  void absorb(OperatorResult part, const rc::Shrinkable<Call>* drawn, const CheckRequest& request) {
    bool failed = false;
    for (Finding& finding : std::exchange(part.findings, {})) {
      Fault& fault = faults_[finding.id()];
      if (is_news(finding, fault)) {
        Finding pursued = pursue(std::move(finding), drawn, request);
        if (fault.pursuits++ == 0 || fault.finding.flaky) {
          fault.finding = std::move(pursued);
        } else if (!pursued.flaky) {
          join(fault.finding, std::move(pursued));
        }
      } else if (!fault.finding.flaky) {
        finding.call = fault.finding.call;  // Only its sites and dtypes are wanted: its call is unconfirmed.
        finding.severity = fault.finding.severity;
        join(fault.finding, std::move(finding));
      }
      failed = failed || fault.finding.severity == Severity::Error;
    }
    for (auto& [check, outcome] : part.checks) {
      if (outcome.status == Status::Fail && !failed)
        outcome = Outcome::inconclusive("a finding did not repeat");
    }
    merge(result_, std::move(part));
  }

  static bool is_news(const Finding& finding, const Fault& fault) {
    if (fault.pursuits == 0) return true;
    if (!fault.finding.flaky && finding.severity > fault.finding.severity)
      return fault.pursuits < 2 * kMostPursuits;
    return fault.pursuits < kMostPursuits &&
           (fault.finding.flaky || element_count(finding.call) < element_count(fault.finding.call));
  }

  static void join(Finding& into, Finding other) {
    std::vector<Finding> one;
    one.push_back(std::move(into));
    add_finding(one, std::move(other));
    into = std::move(one.front());
  }

  void save(const Call& call) {
    try {
      corpus_.save(call);
    } catch (const InputError& error) {
      notes_.emplace_back(error.what());
    }
  }

  Finding pursue(Finding finding, const rc::Shrinkable<Call>* drawn, CheckRequest request) {
    if (finding.rule == Rule::RuntimeTimeout) request.timeout = short_timeout();
    std::vector<Finding> versions;
    if (drawn != nullptr) versions.push_back(shrink_finding(*drawn, finding, request, executor_));
    // Under the short timeout, or in a spoilt worker, shrinking may have strayed from the fault.
    if (versions.empty() || hash_of(versions[0].call) != hash_of(finding.call)) versions.push_back(finding);
    for (Finding& version : versions) {
      if (!reproduce(version, version.call, {.fresh_worker = true}, executor_)) continue;
      hangs_ = hangs_ || version.rule == Rule::RuntimeTimeout;
      if (version.severity != Severity::Note) save(version.call);
      return std::move(version);
    }
    finding.flaky = true;
    finding.severity = std::min(finding.severity, Severity::Warning);
    return finding;
  }

  const OperatorInfo& info_;
  Executor& executor_;
  const FuzzOptions& options_;
  Corpus corpus_;
  OperatorResult result_;
  std::vector<std::string> notes_;
  FuzzStats stats_;
  std::map<std::string, Fault> faults_;
  bool hangs_ = false;
};

}  // namespace

Fuzzed fuzz_operator(const OperatorInfo& info, std::shared_ptr<Generator> generator, Executor& executor,
                     const FuzzOptions& options) {
  Campaign campaign(info, executor, options);
  campaign.replay();
  campaign.search(call_gen(std::move(generator)));
  return campaign.finish();
}

}  // namespace opvet
