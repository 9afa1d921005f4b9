#include "runner/child.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "model/error.h"

namespace opvet {
namespace {

std::string signal_name(int number) {
  switch (number) {
    case SIGSEGV: return "SIGSEGV";
    case SIGABRT: return "SIGABRT";
    case SIGFPE: return "SIGFPE";
    case SIGBUS: return "SIGBUS";
    case SIGILL: return "SIGILL";
    case SIGTRAP: return "SIGTRAP";
    case SIGKILL: return "SIGKILL";
    case SIGTERM: return "SIGTERM";
    default: return fmt::format("signal {}", number);
  }
}

[[noreturn]] void run_child(pid_t parent, int descriptor, const std::function<void(Channel&)>& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  // Ctrl-C reaches the whole process group, and the first process alone answers it.
  static_cast<void>(std::signal(SIGINT, SIG_IGN));
  static_cast<void>(std::signal(SIGTERM, SIG_DFL));
  try {
    Channel channel(descriptor);
    body(channel);
  } catch (const std::exception& error) {
    fmt::print(stderr, "opvet: internal error: {}\n", error.what());
    _exit(1);
  }
  _exit(0);
}

}  // namespace

Child::Child(const Host& host, const std::function<void(Channel&)>& body) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw InputError(fmt::format("cannot start a worker: {}", std::strerror(errno)));
  }
  channel_ = std::make_unique<Channel>(ends[0]);
  const pid_t parent = getpid();
  static_cast<void>(std::fflush(nullptr));
  pid_ = host.fork();
  if (pid_ == 0) {
    channel_.reset();
    run_child(parent, ends[1], body);
  }
  const int error = errno;
  close(ends[1]);
  if (pid_ < 0) throw InputError(fmt::format("cannot start a worker: {}", std::strerror(error)));
}

Child::~Child() { stop(); }

void Child::signal(int number) const {
  if (!status_) kill(pid_, number);
}

bool Child::has_ended() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return status_.has_value();
}

int Child::stop() {
  if (status_) return *status_;
  signal(SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = status;
  return status;
}

std::string describe_wait_status(int status) {
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  return fmt::format("{} ({})", signal_name(WTERMSIG(status)), strsignal(WTERMSIG(status)));
}

}  // namespace opvet
