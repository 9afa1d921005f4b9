#include "fuzz/fuzzer.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "checker/confirm.h"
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
      absorb(executor_.check(call, {.promise = Promise::Nobody}), nullptr, {});
    }
  }

  void search(const std::shared_ptr<Generator>& generator) {
    const Clock::time_point start = Clock::now();
    const std::int64_t cases =
        options_.cases == 0 && options_.seconds == 0 ? kDefaultFuzzCases : options_.cases;
    double shrinking = 0;
    try {
      while ((cases == 0 || stats_.cases < cases) &&
             (options_.seconds == 0 || seconds_since(start) < options_.seconds)) {
        const std::uint64_t seed = mix(mix(options_.seed, stable_hash(info_.name)), stats_.cases);
        const std::optional<Shrinkable> drawn = Shrinkable::draw(generator, Reach::Wide, seed);
        if (!drawn) {
          result_.reason = generator->failure();
          break;
        }
        const CheckRequest request{.position = stats_.cases, .timeout = hangs_ ? short_timeout() : 0};
        OperatorResult part = executor_.check(drawn->call(), request);
        ++stats_.cases;
        stats_.accepted += part.calls;
        const Clock::time_point checked = Clock::now();
        absorb(std::move(part), &*drawn, request);
        shrinking += seconds_since(checked);
      }
    } catch (const InputError& mistake) {
      result_.reason = mistake.what();
      result_.notes.push_back(fmt::format("the search of {} ended early: {}", info_.name, mistake.what()));
    }
    stats_.seconds = seconds_since(start) - shrinking;
  }

  OperatorResult finish() {
    if (options_.afterwards && stats_.accepted > 0) {
      std::vector<Finding> known;
      for (const auto& [id, fault] : faults_) known.push_back(fault.finding);
      absorb(options_.afterwards(known), nullptr, {});
    }
    for (auto& [id, fault] : faults_) result_.findings.push_back(std::move(fault.finding));
    result_.fuzz = stats_;
    return std::move(result_);
  }

 private:
  struct Pursued {
    Finding finding;
    int pursuits = 0;
  };

  double short_timeout() const {
    return options_.timeout == 0 ? kHangTimeout : std::min(options_.timeout, kHangTimeout);
  }

  /// Adds one call's result. `drawn` is null for a call that cannot be shrunk.
  void absorb(OperatorResult part, const Shrinkable* drawn, const CheckRequest& request) {
    for (Finding& finding : std::exchange(part.findings, {})) {
      Pursued& fault = faults_[finding.id()];
      if (is_news(finding, fault)) {
        Finding shrunk = pursue(std::move(finding), drawn, request);
        if (fault.pursuits++ == 0 || fault.finding.flaky) {
          fault.finding = std::move(shrunk);
        } else if (!shrunk.flaky) {
          join(fault.finding, std::move(shrunk));
        }
      } else if (!fault.finding.flaky) {
        add_details(fault.finding, finding);
      }
    }
    merge(result_, std::move(part));
  }

  static bool is_news(const Finding& finding, const Pursued& fault) {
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
      result_.notes.emplace_back(error.what());
    }
  }

  Finding pursue(Finding finding, const Shrinkable* drawn, CheckRequest request) {
    if (finding.rule == Rule::RuntimeTimeout) request.timeout = short_timeout();
    std::vector<Finding> versions;
    if (drawn != nullptr) versions.push_back(shrink_finding(*drawn, finding, request, executor_));
    // Under the short timeout, or in a spoilt worker, shrinking may have strayed from the fault.
    if (versions.empty() || hash_of(versions[0].call) != hash_of(finding.call)) versions.push_back(finding);
    for (Finding& version : versions) {
      if (!reproduces(version, executor_)) continue;
      hangs_ = hangs_ || version.rule == Rule::RuntimeTimeout;
      if (version.severity != Severity::Note) save(version.call);
      return std::move(version);
    }
    mark_flaky(finding);
    return finding;
  }

  const OperatorInfo& info_;
  Executor& executor_;
  const FuzzOptions& options_;
  Corpus corpus_;
  OperatorResult result_;
  FuzzStats stats_;
  std::map<std::string, Pursued> faults_;
  bool hangs_ = false;
};

}  // namespace

OperatorResult fuzz_operator(const OperatorInfo& info, const std::shared_ptr<Generator>& generator,
                             Executor& executor, const FuzzOptions& options) {
  Campaign campaign(info, executor, options);
  campaign.replay();
  campaign.search(generator);
  return campaign.finish();
}

}  // namespace opvet
