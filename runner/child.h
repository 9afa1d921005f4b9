#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "runner/channel.h"
#include "runner/host.h"

namespace opvet {

/// A forked process that dies with its parent. Fork only from a process that has never run an operator or
/// started a thread: a child forked after a backward pass hangs.
class Child {
 public:
  /// `body` runs in the child, which exits when it returns.
  Child(const Host& host, const std::function<void(Channel&)>& body);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  Channel& channel() const { return *channel_; }
  void signal(int number) const;

  /// Whether it has ended. A process that it left behind may still hold the channel open.
  bool has_ended();

  /// Kills it unless it is dead, and returns its wait status.
  int stop();

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  std::unique_ptr<Channel> channel_;
};

/// `SIGSEGV (Segmentation fault)` or `exit status 3`.
std::string describe_wait_status(int status);

}  // namespace opvet
