// A run is three levels of process. The first schedules. Each supervisor takes one job at a time and does the
// thinking: generating, guessing, shrinking. Its worker alone runs operators, lives as long as it can, and is
// replaced when it dies.
#pragma once

#include <memory>
#include <optional>

#include "runner/child.h"
#include "runner/job.h"
#include "runner/logbook.h"
#include "runner/messages.h"

namespace opvet {

class Supervisor final : public Executor {
 public:
  Supervisor(const Plan& plan, std::string scratch, const Channel& to_scheduler)
      : plan_(plan), scratch_(std::move(scratch)), to_scheduler_(to_scheduler) {}

  /// Does the task, confirms its findings, replays the baseline's calls and draws the conclusions.
  JobResult run(const Job& job, const Task& task);

  Probe probe(const Call& call, ProbeDepth depth) override;
  OperatorResult check(const Call& call, const CheckRequest& request) override;
  bool has_device() const override { return plan_.settings.has_device(); }

 private:
  struct Death {
    std::string check;
    Call call;
    std::optional<double> timeout;
    bool in_operator = true;  ///< False if it was opvet's own work that ran out of time.
    int status = 0;
    bool had_started = true;  ///< False if the worker died before it came to the call.
  };
  using Listener = std::function<void(Reply, std::string_view)>;

  std::optional<Death> attempt(const Request& request, double timeout, const Listener& listener);
  std::optional<Death> execute(const Request& request, double timeout, const Listener& listener);
  bool wait_for_reply(double timeout);
  std::string why_too_large(const Death& death) const;
  static bool go_on_without(const Death& death, const std::string& why, Request& request,
                            OperatorResult& result);
  Finding finding_for(const Death& death, Promise promise) const;

  const Plan& plan_;
  std::string scratch_;
  const Channel& to_scheduler_;
  Logbook logbook_;
  std::unique_ptr<Child> worker_;
  std::string previous_operator_;  ///< The last other one that this worker ran.
  std::string current_operator_;
  OperatorResult aside_;  ///< What happened beside the answers: faults met while probing, and notes.
};

}  // namespace opvet
