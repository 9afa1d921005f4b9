#include "runner/fatal_signals.h"

#include <exception>
#include <optional>
#include <utility>

#include "model/text.h"
#include "subclass_wrapper/signal_chain.h"

namespace opvet {
namespace {

using Action = struct sigaction;

// Handlers take no arguments, so these are global.
void (*fatal_handler)(int) = nullptr;
void (*handover_handler)(bool) = nullptr;
std::array<std::optional<Action>, NSIG> libraries_actions;

/// A library's handler takes this for the one before it, and may call it long after the load.
void last_resort(int number, siginfo_t* /*info*/, void* /*context*/) {
  if (fatal_handler != nullptr) fatal_handler(number);
  end_by_signal(number);
}

void library_first(int number, siginfo_t* info, void* context) {
  // A handler that returns without mending the fault would get it again for ever.
  constexpr int kMostRepeats = 1 << 14;
  static void* address = nullptr;
  static int repeats = 0;
  repeats = std::exchange(address, info->si_addr) == info->si_addr ? repeats + 1 : 0;
  handover_handler(true);
  const std::optional<Action>& action = libraries_actions.at(static_cast<std::size_t>(number));
  if (repeats == kMostRepeats || !action || !pass_signal_on(*action, number, info, context))
    last_resort(number, info, context);
  // One way to give up is to put back the default action, and let the fault repeat.
  Action now{};
  sigaction(number, nullptr, &now);
  if (now.sa_handler == SIG_DFL) last_resort(number, info, context);
  handover_handler(false);
}

Action install(int number, void (*handler)(int, siginfo_t*, void*)) {
  static std::array<char, std::size_t{1} << 20> spare_stack;
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  Action action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  Action before{};
  sigaction(number, &action, &before);
  return before;
}

class DuringLoad {
 public:
  explicit DuringLoad(void (*on_fatal)(int)) {
    fatal_handler = on_fatal;
    for (std::size_t i = 0; i < kFatalSignals.size(); ++i) {
      // An earlier library's handler stays in place, so that this one's can chain to it.
      if (!libraries_actions.at(static_cast<std::size_t>(kFatalSignals.at(i))))
        before_.at(i) = install(kFatalSignals.at(i), last_resort);
    }
  }

  ~DuringLoad() {
    for (std::size_t i = 0; i < kFatalSignals.size(); ++i) {
      Action now{};
      sigaction(kFatalSignals.at(i), nullptr, &now);
      if (now.sa_sigaction == last_resort) {
        sigaction(kFatalSignals.at(i), &before_.at(i), nullptr);
      } else {
        libraries_actions.at(static_cast<std::size_t>(kFatalSignals.at(i))) = now;
      }
    }
    fatal_handler = nullptr;
  }

  DuringLoad(const DuringLoad&) = delete;
  DuringLoad& operator=(const DuringLoad&) = delete;

 private:
  std::array<Action, kFatalSignals.size()> before_{};
};

}  // namespace

void catch_fatal_signals_during(const std::function<void()>& load, void (*on_fatal)(int)) {
  const DuringLoad handlers(on_fatal);
  load();
}

void catch_fatal_signals(void (*on_fatal)(int), void (*on_handover)(bool)) {
  fatal_handler = on_fatal;
  handover_handler = on_handover;
  for (const int number : kFatalSignals)
    install(number, libraries_actions.at(static_cast<std::size_t>(number)) ? library_first : last_resort);
}

void end_by_signal(int number) {
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(raise(number));
}

std::string describe_uncaught_exception() {
  if (!std::current_exception()) return {};
  try {
    throw;
  } catch (const std::exception& error) {
    return ": " + first_line(error.what());
  } catch (...) {
    return {};
  }
}

}  // namespace opvet
