#include "runner/scheduler.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <deque>
#include <filesystem>
#include <numeric>

#include "model/error.h"
#include "runner/supervisor.h"
#include "subclass_wrapper/interceptor.h"

namespace opvet {
namespace {

volatile std::sig_atomic_t interrupted = 0;

class InterruptGuard {
 public:
  InterruptGuard() {
    interrupted = 0;
    struct sigaction action{};
    action.sa_handler = [](int /*number*/) { interrupted = 1; };
    sigaction(SIGINT, &action, &on_interrupt_);
    sigaction(SIGTERM, &action, &on_terminate_);
  }
  ~InterruptGuard() {
    // After an interrupt the handler stays, so that a second one doesn't cut the partial report short.
    if (interrupted != 0) return;
    sigaction(SIGINT, &on_interrupt_, nullptr);
    sigaction(SIGTERM, &on_terminate_, nullptr);
  }
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;

 private:
  struct sigaction on_interrupt_{};
  struct sigaction on_terminate_{};
};

class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code error;
    const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
    path_ = (error ? "/tmp" : parent) / "opvet-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr)
      throw InputError(fmt::format("cannot create the scratch folder {}: {}", path_, std::strerror(errno)));
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

JobResult not_done(const Job& job, std::string reason) {
  return {{.op = job.info->name,
           .schema = job.info->schema,
           .defined_at = job.info->defined_at,
           .reason = std::move(reason)}};
}

JobResult failed(const Job& job, std::string failure) {
  JobResult done = not_done(job, {});
  done.result.failure = std::move(failure);
  return done;
}

struct Lane {
  std::unique_ptr<Child> supervisor;
  std::optional<std::size_t> job;
};

class Scheduler {
 public:
  Scheduler(const Plan& plan, const std::vector<Job>& jobs, const Task& task)
      : plan_(plan),
        jobs_(jobs),
        task_(task),
        waiting_(jobs.size()),
        retried_(jobs.size()),
        results_(jobs.size()),
        lanes_(std::min(jobs.size(), static_cast<std::size_t>(plan.processes))) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
  }

  Schedule run(const std::function<void(const JobResult&)>& on_done) {
    constexpr int kPollMilliseconds = 200;
    while (interrupted == 0) {
      std::vector<pollfd> watched;
      for (Lane& lane : lanes_) {
        if (!lane.job && !waiting_.empty()) assign(lane);
        watched.push_back({lane.job ? lane.supervisor->channel().descriptor() : -1, POLLIN, 0});
      }
      if (std::ranges::all_of(watched, [](const pollfd& entry) { return entry.fd < 0; })) break;
      if (poll(watched.data(), watched.size(), kPollMilliseconds) <= 0) continue;
      for (std::size_t i = 0; i < lanes_.size(); ++i) {
        if (watched[i].revents != 0 && interrupted == 0) collect(lanes_[i], on_done);
      }
    }
    Schedule schedule{{}, interrupted != 0};
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      schedule.results.push_back(
          std::move(results_[i]).value_or(not_done(jobs_[i], std::string(kInterrupted))));
    }
    return schedule;
  }

 private:
  void supervise(Channel& channel) const {
    Supervisor supervisor(plan_, scratch_.path(), channel);
    while (const auto message = channel.receive()) {
      const Job& job = jobs_.at(std::stoul(*message));
      try {
        channel.send(encode_result(supervisor.run(job, task_)));
      } catch (const std::exception& error) {
        channel.send(encode_result(failed(job, fmt::format("opvet could not finish it: {}", error.what()))));
      }
    }
  }

  void assign(Lane& lane) {
    if (!lane.supervisor)
      lane.supervisor = std::make_unique<Child>(plan_.host, [&](Channel& channel) { supervise(channel); });
    lane.job = waiting_.front();
    lane.supervisor->channel().send(std::to_string(waiting_.front()));
    waiting_.pop_front();
  }

  void collect(Lane& lane, const std::function<void(const JobResult&)>& on_done) {
    const std::size_t job = std::exchange(lane.job, std::nullopt).value_or(0);
    if (const auto message = lane.supervisor->channel().receive()) {
      on_done(results_[job].emplace(decode_result(*message)));
      return;
    }
    const int status = lane.supervisor->stop();
    lane.supervisor.reset();
    if (retried_[job]) {
      on_done(results_[job].emplace(
          failed(jobs_[job], "opvet's own process died with " + describe_wait_status(status))));
    } else {
      retried_[job] = true;
      waiting_.push_front(job);
    }
  }

  const Plan& plan_;
  const std::vector<Job>& jobs_;
  const Task& task_;
  InterruptGuard interrupt_guard_;
  ScratchFolder scratch_;
  std::deque<std::size_t> waiting_;
  std::vector<bool> retried_;
  std::vector<std::optional<JobResult>> results_;
  std::vector<Lane> lanes_;
};

}  // namespace

Schedule run_jobs(const Plan& plan, const std::vector<Job>& jobs, const Task& task,
                  const std::function<void(const JobResult&)>& on_done) {
  // Done once here, it is inherited by every worker.
  if (!(plan.settings.rules & RuleSet::parse({"composite"})).empty()) install_interceptor();
  return Scheduler(plan, jobs, task).run(on_done);
}

}  // namespace opvet
