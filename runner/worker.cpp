#include "runner/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "checker/engine.h"
#include "model/call_codec.h"
#include "model/error.h"
#include "model/text.h"
#include "op_registry/registry.h"
#include "runner/messages.h"
#include "runner/torch/worker_state.h"
#include "runner/worker_death.h"

namespace opvet {
namespace {

class LogbookMonitor final : public Monitor {
 public:
  LogbookMonitor(const Request& request, Logbook& logbook) : request_(request), logbook_(logbook) {}

  bool start_check(std::string_view check) override {
    const bool wanted = std::ranges::count(request_.finished, check) == 0;
    if (wanted) logbook_.start_check(check);
    return wanted;
  }

  void executing(const Call& call) override { logbook_.set_call(call); }
  void at_size(std::int64_t elements) override { logbook_.set_elements(elements); }
  void set_running(bool running) override {
    if (running) note_memory_held(bytes_in_use());
    logbook_.set_running(running);
  }
  void keeping(const c10::DataPtr& memory) override { check_fences(memory); }
  void device_failed(const std::string& text) override { die(text); }
  bool follows_inner_calls() const override { return request_.options.follows_inner_calls; }
  void entering(const Call& inner) override { logbook_.set_call(inner); }

  bool is_fatal(const Call& call) override {
    return !request_.fatal.empty() && std::ranges::count(request_.fatal, hash_of(call)) != 0;
  }

 private:
  const Request& request_;
  Logbook& logbook_;
};

/// An operator that prints, or waits for input, must not disturb the report.
void silence_standard_streams() {
  const int null = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, stream);
  if (null > STDERR_FILENO) close(null);
}

class Worker {
 public:
  Worker(const Plan& plan, const std::string& scratch, Logbook& logbook, Channel& channel)
      : plan_(plan),
        logbook_(logbook),
        channel_(channel),
        home_(open(".", O_PATH | O_CLOEXEC)),
        scratch_(open(scratch.c_str(), O_PATH | O_CLOEXEC)) {}

  /// The last reply says whether this worker is fit for another request.
  void answer(const Request& request) {
    const BacktraceBoundary nobody_beyond;
    execute(request);
    const bool fit = global_state_fingerprint() == pristine_ && !memory_is_short();
    channel_.send(std::string(1, static_cast<char>(fit ? Reply::Done : Reply::Retiring)));
    fresh_ = false;
  }

 private:
  /// Waking the supervisor costs more than most checks do. Only a fresh worker must report each as it ends:
  /// what kills any other is tried again in a fresh one.
  void reply(Reply kind, const std::string& body) {
    const std::string message = static_cast<char>(kind) + body;
    if (fresh_) {
      channel_.send(message);
    } else {
      channel_.queue(message);
    }
  }

  void execute(const Request& request) {
    LogbookMonitor monitor(request, logbook_);
    try {
      if (fchdir(request.call.origin == Origin::Given ? home_ : scratch_) != 0)
        throw std::runtime_error("cannot enter the scratch folder");
      const Subject& subject = subject_for(request.call.op);
      if (request.probe) {
        const std::int64_t before = bytes_allocated();
        Probe probe = probe_call(subject, request.call, plan_.settings, *request.probe, monitor);
        probe.bytes = bytes_allocated() - before;
        reply(Reply::Probed, encode_probe(probe));
      } else {
        check_call(subject, request.call, plan_.settings, request.options, monitor,
                   [&](OperatorResult part) { reply(Reply::Part, encode_result({std::move(part)})); });
      }
    } catch (const InputError& misfit) {
      // A call of a baseline or a corpus may no longer fit the schema.
      if (request.probe) {
        reply(Reply::Probed, encode_probe({Probe::Answer::Unbuildable, misfit.what()}));
      } else {
        reply(Reply::Part, encode_result({{.op = request.call.op, .rejected = 1, .reason = misfit.what()}}));
      }
    } catch (const std::exception& error) {
      reply(Reply::Part,
            encode_result({{.op = request.call.op, .failure = "opvet failed: " + first_line(error.what())}}));
    }
  }

  const Subject& subject_for(const std::string& op) {
    if (op != subject_name_) {
      const OperatorInfo& info = get_operator(op);
      subject_ = share_operator_subject(info, plan_.specs.claims_for(info));
      subject_name_ = op;
    }
    return *subject_;
  }

  const Plan& plan_;
  Logbook& logbook_;
  Channel& channel_;
  int home_;
  int scratch_;
  std::uint64_t pristine_ = global_state_fingerprint();
  bool fresh_ = true;
  std::string subject_name_;
  std::shared_ptr<const Subject> subject_;
};

}  // namespace

void serve(const Plan& plan, const std::string& scratch, Logbook& logbook, Channel& channel) {
  silence_standard_streams();
  log_deaths_in(logbook, plan.settings.in_python);
  // An accelerator's driver maps far more than it uses.
  if (!plan.settings.has_device()) limit_memory(plan.memory_limit);
  prepare_libtorch();
  Worker worker(plan, scratch, logbook, channel);
  while (const auto message = channel.receive()) worker.answer(decode_request(*message));
}

}  // namespace opvet
