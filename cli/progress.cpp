#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <indicators/progress_bar.hpp>
#include <iostream>

namespace opvet {
namespace {

bool is_terminal(int stream) {
  const char* kind = std::getenv("TERM");
  return isatty(stream) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

struct Progress::Bar {
  indicators::ProgressBar bar{indicators::option::BarWidth{30}, indicators::option::Stream{std::cerr},
                              indicators::option::ShowElapsedTime{true}};
};

Progress::Progress(std::size_t total) : total_(total) {
  if (!is_terminal(STDERR_FILENO) || total == 0) return;
  bar_ = std::make_unique<Bar>();
  // One more than the total, because a full bar ends its line and could not be erased.
  bar_->bar.set_option(indicators::option::MaxProgress{total + 1});
  bar_->bar.set_option(indicators::option::PostfixText{fmt::format("0/{} operators", total)});
  bar_->bar.set_progress(0);
}

Progress::~Progress() {
  if (bar_) std::cerr << "\r\x1b[K" << std::flush;
}

void Progress::advance(const OperatorResult& result) {
  ++done_;
  if (result.status() == Status::Fail) ++failed_;
  if (Clock::now() - shown_ < std::chrono::milliseconds(bar_ ? 50 : 15'000)) return;
  shown_ = Clock::now();
  const std::string counts = fmt::format("{}/{} operators, {} failing", done_, total_, failed_);
  if (bar_) {
    bar_->bar.set_option(indicators::option::PostfixText{counts});
    bar_->bar.set_progress(done_);
  } else {
    std::cerr << counts << '\n';
  }
}

bool use_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

}  // namespace opvet
