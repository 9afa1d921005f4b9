#include "runner/supervisor.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "checker/checks.h"
#include "checker/confirm.h"
#include "checker/engine.h"
#include "checker/judge/filter.h"
#include "checker/judge/standing.h"
#include "model/call_codec.h"
#include "model/limits.h"
#include "model/text.h"
#include "op_registry/binding.h"
#include "op_registry/registry.h"
#include "runner/replay.h"
#include "runner/worker.h"
#include "runner/worker_death.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

/// Seconds between two executions, after which opvet itself has hung. It says nothing of the operator.
constexpr double kLongestPause = 600;
constexpr int kMostFatalVariants = 3;
constexpr auto kLivenessInterval = std::chrono::milliseconds(500);

bool killed_from_outside(int status) {
  return WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
}

bool starts_derivative(std::string_view name) {
  return std::ranges::any_of(
      all_checks(), [&](const Check& check) { return check.name == name && check.starts_derivative; });
}

}  // namespace

JobResult Supervisor::run(const Job& job, const Task& task) {
  aside_ = {};
  JobResult done = task(job, *this);
  const Claims claims = plan_.specs.claims_for(*job.info);
  std::erase_if(aside_.findings, [&](const Finding& finding) { return finding.op != job.info->name; });
  filter_findings(claims, plan_.settings, aside_);
  merge(done.result, std::exchange(aside_, {}));
  confirm_findings(*job.info, claims, *this, done.result.findings);
  replay_baseline(job, claims, plan_.settings, *this, done.result);
  merge(done.result, std::exchange(aside_, {}));
  conclude(*job.info, claims, plan_.settings, done.result);
  return done;
}

/// False once the worker has ended or its current execution has had its time.
bool Supervisor::wait_for_reply(double timeout) {
  const auto time_left = [&] {
    const std::chrono::duration<double> allowed(logbook_.is_running() ? timeout
                                                                      : std::max(timeout, kLongestPause));
    return logbook_.started() + std::chrono::duration_cast<Clock::duration>(allowed) - Clock::now();
  };
  const auto interval = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(timeout));
  while (!worker_->channel().wait(std::min<Clock::duration>({time_left(), interval, kLivenessInterval}))) {
    if (worker_->has_ended() || time_left() <= Clock::duration::zero()) return false;
  }
  return true;
}

std::optional<Supervisor::Death> Supervisor::attempt(const Request& request, double timeout,
                                                     const Listener& listener) {
  if (!worker_) {
    current_operator_.clear();
    worker_ = std::make_unique<Child>(plan_.host, [&](Channel& channel) {
      close(to_scheduler_.descriptor());
      serve(plan_, scratch_, logbook_, channel);
    });
  }
  if (current_operator_ != request.call.op)
    previous_operator_ = std::exchange(current_operator_, request.call.op);
  logbook_.clear();
  worker_->channel().send(encode_request(request));
  Death death;
  while (true) {
    if (!wait_for_reply(timeout)) {
      if (worker_->has_ended()) break;
      death.timeout = timeout;
      death.in_operator = logbook_.is_running();
      worker_->signal(kTimeoutSignal);
      worker_->channel().wait(kLivenessInterval);
      break;
    }
    const auto message = worker_->channel().receive();
    if (!message || message->empty()) break;
    const auto kind = static_cast<Reply>(message->front());
    if (kind == Reply::Retiring) worker_.reset();
    if (kind == Reply::Done || kind == Reply::Retiring) return std::nullopt;
    listener(kind, std::string_view(*message).substr(1));
  }
  death.status = worker_->stop();
  worker_.reset();
  death.had_started = !logbook_.check().empty();
  death.check = death.had_started ? logbook_.check() : std::string(kPlainRun);
  death.call = logbook_.call().value_or(request.call);
  return death;
}

/// A crash counts only if it happens in a fresh worker: an earlier call may have damaged the old one, or
/// somebody may have killed it. A hang takes long to repeat, so it is tried again only after another
/// operator.
std::optional<Supervisor::Death> Supervisor::execute(const Request& request, double timeout,
                                                     const Listener& listener) {
  const bool fresh = !worker_;
  std::optional<Death> first = attempt(request, timeout, listener);
  if (!first) return first;
  const bool killed = !first->timeout && (killed_from_outside(first->status) || !first->had_started);
  if (!killed && (first->timeout ? previous_operator_.empty() : fresh)) return first;
  const std::string suspects = previous_operator_.empty()
                                   ? current_operator_
                                   : fmt::format("{} or {}", previous_operator_, current_operator_);
  std::optional<Death> second = attempt(request, timeout, listener);
  if (!second && !killed) {
    aside_.notes.push_back(
        fmt::format("a worker {} on a call that a fresh one survives; an earlier call, perhaps of {}, may "
                    "have damaged memory",
                    first->timeout ? "hung" : "died with " + describe_wait_status(first->status), suspects));
  }
  return second;
}

Finding Supervisor::finding_for(const Death& death, Promise promise) const {
  if (!death.in_operator)
    throw std::runtime_error(fmt::format("its own work in {} does not end", death.check));
  if (!death.had_started)
    throw std::runtime_error("a new worker dies with " + describe_wait_status(death.status));
  const std::string words = logbook_.last_words();
  const std::string text =
      death.timeout ? fmt::format("does not return within {:g} s", *death.timeout)
                    : fmt::format("kills its process with {}{}{}", describe_wait_status(death.status),
                                  words.empty() ? "" : ": ", words);
  const OperatorInfo& info = get_operator(death.call.op);
  const Fault fault{.rule = death.timeout ? Rule::RuntimeTimeout : Rule::RuntimeCrash,
                    .text = text,
                    .never_returned = death.check == kPlainRun && promise != Promise::Baseline,
                    .could_be_misuse = !starts_derivative(death.check) && promise != Promise::Baseline};
  Finding finding = make_finding(info, plan_.specs.claims_for(info), death.call, plan_.settings.seed, fault);
  finding.check = death.check == kReducing ? kPlainRun : death.check;
  finding.location = blame(logbook_.backtrace());
  if (words.starts_with("AddressSanitizer"))
    finding.help =
        "mend the access; its script, run with the sanitizer preloaded, prints where that memory came from";
  return finding;
}

/// Empty unless memory or time ran out through nobody's fault: opvet's own memory was in the way, or opvet
/// made the call large, or it is a large one that has run before.
std::string Supervisor::why_too_large(const Death& death) const {
  std::string words = logbook_.last_words();
  if (words.starts_with(kOutOfOwnMemory)) return words;
  // Short of a million elements, a hang is more likely than a slow dtype.
  const std::int64_t large = death.timeout ? kHugeCall / 2 : kLargeCall;
  const bool has_run =
      death.check != kPlainRun && std::max(element_count(death.call), logbook_.elements()) > large;
  if (!has_any(death.call.invented, Invented::Size) && !has_run) return {};
  if (death.timeout) return fmt::format("it takes more than {:g} s", *death.timeout);
  if (killed_from_outside(death.status)) return "the system killed it";
  return words.starts_with(kOutOfMemory) ? words : "";
}

/// Writes down what a call's size has cost, and says whether the request, as changed, is worth another try.
bool Supervisor::go_on_without(const Death& death, const std::string& why, Request& request,
                               OperatorResult& result) {
  const bool is_far = has_any(request.call.invented, kFarChanges);
  OperatorResult part{result.op};
  const bool in_check = death.check != kPlainRun && death.check != kReducing;
  if (in_check) {
    part.checks[death.check] = {Status::Unchecked, 0, why};
  } else if (!is_far) {
    part.reason = why;
    part.notes.push_back(fmt::format("{} was not checked on {}: {}", result.op,
                                     describe_call(get_operator(result.op), request.call), why));
  }
  merge(result, std::move(part));
  if (!in_check || is_far || has(request.finished, death.check)) return false;
  // A large call may have a smaller form, on which the check can still run.
  if (std::exchange(request.options.is_too_large, true)) request.finished.push_back(death.check);
  return true;
}

Probe Supervisor::probe(const Call& call, ProbeDepth depth) {
  Probe answer;
  const auto death = execute({call, depth}, plan_.timeout, [&](Reply kind, std::string_view body) {
    if (kind == Reply::Probed) {
      answer = decode_probe(body);
    } else {
      merge(aside_, decode_result(body).result);
    }
  });
  if (const std::string why = death ? why_too_large(*death) : ""; !why.empty())
    return {Probe::Answer::TooLarge, why};
  if (death) {
    Finding finding = finding_for(*death, Promise::Nobody);
    answer = {death->timeout ? Probe::Answer::Hung : Probe::Answer::Died, finding.message};
    answer.findings.push_back(std::move(finding));
  }
  for (const Finding& finding : answer.findings) add_finding(aside_.findings, finding);
  return answer;
}

OperatorResult Supervisor::check(const Call& call, const CheckRequest& options) {
  if (options.fresh_worker) worker_.reset();
  Request request{.call = call, .options = options};
  OperatorResult result{call.op};
  const Listener collect = [&](Reply /*kind*/, std::string_view body) {
    OperatorResult part = decode_result(body).result;
    // Each new worker repeats the plain run.
    if (part.calls + part.rejected > 0 && result.calls + result.rejected > 0) return;
    for (const auto& [name, outcome] : part.checks) request.finished.push_back(name);
    merge(result, std::move(part));
  };
  std::map<std::string, int> deaths;
  while (const auto death =
             execute(request, options.timeout > 0 ? options.timeout : plan_.timeout, collect)) {
    OperatorResult part{call.op};
    if (death->check == kReducing && std::ranges::count(request.fatal, hash_of(death->call)) == 0) {
      request.fatal.push_back(hash_of(death->call));
      continue;
    }
    if (const std::string why = why_too_large(*death); !why.empty()) {
      if (!go_on_without(*death, "a call is too large, as " + why, request, result)) break;
      continue;
    }
    const bool in_variant = hash_of(death->call) != hash_of(call);
    part.findings.push_back(finding_for(*death, in_variant ? Promise::Nobody : options.promise));
    if (!in_variant) part.this_call.faults = {part.findings.front().id()};
    const std::string message = part.findings.front().message;
    const OperatorInfo& info = get_operator(call.op);
    filter_findings(plan_.specs.claims_for(info), plan_.settings, part);
    const bool in_plain_run = death->check == kPlainRun || death->check == kReducing;
    const bool gives_up = !in_variant || death->call.op != call.op || death->timeout ||
                          ++deaths[death->check] > kMostFatalVariants;
    if (in_plain_run) {
      part.reason = message;
    } else {
      Outcome outcome{Status::Inconclusive, 0, message};
      if (part.status() == Status::Fail) outcome.errors = {part.findings.front().id()};
      if (gives_up || !outcome.errors.empty()) part.checks[death->check] = std::move(outcome);
      if (gives_up) part.this_call.lapsed[death->check] = message;
    }
    merge(result, std::move(part));
    // A fence is checked when its tensor is freed, which may be after the last check has reported.
    if (in_plain_run || has(request.finished, death->check)) break;
    if (gives_up) request.finished.push_back(death->check);
    request.fatal.push_back(hash_of(death->call));
  }
  return result;
}

}  // namespace opvet
