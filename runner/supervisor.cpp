#include "runner/supervisor.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "checker/core/make_finding.h"
#include "checker/engine.h"
#include "model/call_codec.h"
#include "model/check_names.h"
#include "op_registry/registry.h"
#include "runner/last_rites.h"
#include "runner/worker.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

/// A probe is one small call, so it needn't get the time of a whole check.
constexpr double kLongestProbe = 5;
constexpr int kMostFatalVariants = 3;
constexpr auto kLivenessInterval = std::chrono::milliseconds(500);

bool killed_from_outside(int status) {
  return WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
}

}  // namespace

JobResult Supervisor::run(const Job& job, const Task& task) {
  aside_ = {};
  JobResult done = task(job, *this);
  for (Finding& finding : aside_.result.findings) {
    if (finding.op == job.info->name) add_finding(done.result.findings, std::move(finding));
  }
  done.notes.insert(done.notes.end(), aside_.notes.begin(), aside_.notes.end());
  conclude(*job.info, plan_.specs.claims_for(*job.info), plan_.settings, done.result);
  return done;
}

/// False once the worker has ended or its current check has had its time.
bool Supervisor::wait_for_reply(double timeout) {
  const auto allowed = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(timeout));
  while (true) {
    const Clock::duration left = logbook_.started() + allowed - Clock::now();
    if (worker_->channel().wait(std::min<Clock::duration>(left, kLivenessInterval))) return true;
    if (worker_->has_ended() || Clock::now() >= logbook_.started() + allowed) return false;
  }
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
  death.check = logbook_.check().empty() ? std::string(kPlainRun) : logbook_.check();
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
  const bool killed = !first->timeout && killed_from_outside(first->status);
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

Finding Supervisor::finding_for(const Death& death) const {
  const std::string words = logbook_.last_words();
  const std::string text =
      death.timeout ? fmt::format("does not return within {:g} s", *death.timeout)
                    : fmt::format("kills its process with {}{}{}", describe_wait_status(death.status),
                                  words.empty() ? "" : ": ", words);
  Finding finding = make_finding(get_operator(death.call.op), death.call, plan_.settings.seed,
                                 death.timeout ? Rule::RuntimeTimeout : Rule::RuntimeCrash, {}, text);
  finding.check = death.check;
  finding.location = blame(logbook_.backtrace());
  if (death.call.origin == Origin::Guessed) {
    finding.severity = Severity::Warning;
    finding.help =
        fmt::format("{}; the call was guessed, so it may break a precondition that a spec could state",
                    info_of(finding.rule).remedy);
  }
  return finding;
}

Probe Supervisor::probe(const Call& call, ProbeDepth depth) {
  Probe answer;
  const auto death = execute({call, depth}, std::min(plan_.timeout, kLongestProbe),
                             [&](Reply /*kind*/, std::string_view body) { answer = decode_probe(body); });
  if (!death) return answer;
  Finding finding = finding_for(*death);
  answer = {Probe::Answer::Died, finding.message};
  add_finding(aside_.result.findings, std::move(finding));
  return answer;
}

OperatorResult Supervisor::check(const Call& call, const CheckRequest& options) {
  if (options.fresh_worker) worker_.reset();
  Request request{.call = call, .position = options.position, .only_check = options.only_check};
  OperatorResult result{call.op};
  const Listener collect = [&](Reply /*kind*/, std::string_view body) {
    OperatorResult part = decode_result(body).result;
    // Each new worker repeats the plain run.
    if (part.checks.empty() && result.calls + result.rejected > 0) return;
    for (const auto& [name, outcome] : part.checks) request.finished.push_back(name);
    merge(result, std::move(part));
  };
  std::map<std::string, int> deaths;
  while (const auto death =
             execute(request, options.timeout > 0 ? options.timeout : plan_.timeout, collect)) {
    OperatorResult part{call.op};
    part.findings.push_back(finding_for(*death));
    const std::string message = part.findings.front().message;
    const OperatorInfo& info = get_operator(call.op);
    filter_findings(plan_.specs.claims_for(info), plan_.settings, part);
    const bool in_plain_run = death->check == kPlainRun;
    const bool in_variant = hash_of(death->call) != hash_of(call);
    const bool gives_up = !in_variant || death->timeout || ++deaths[death->check] > kMostFatalVariants;
    if (in_plain_run) {
      part.reason = message;
    } else if (part.status() == Status::Fail || gives_up) {
      part.checks[death->check] = {part.status() == Status::Fail ? Status::Fail : Status::Inconclusive, 0,
                                   message};
    }
    merge(result, std::move(part));
    // A fence is checked when its tensor is freed, which may be after the last check has reported.
    if (in_plain_run || std::ranges::count(request.finished, death->check) != 0) break;
    if (gives_up) request.finished.push_back(death->check);
    request.fatal.push_back(hash_of(death->call));
  }
  return result;
}

}  // namespace opvet
