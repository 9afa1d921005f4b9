#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace opvet {
namespace {

bool is_terminal(int stream) {
  const char* kind = std::getenv("TERM");
  return isatty(stream) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

Progress::Progress(std::size_t total) : has_bar_(total > 0 && is_terminal(STDERR_FILENO)), total_(total) {
  if (has_bar_) show();
}

Progress::~Progress() {
  if (has_bar_) std::cerr << "\r\x1b[K" << std::flush;
}

void Progress::advance(const OperatorResult& result) {
  ++done_;
  if (result.status() == Status::Fail) ++failed_;
  if (Clock::now() - shown_ < std::chrono::milliseconds(has_bar_ ? 50 : 15'000)) return;
  shown_ = Clock::now();
  show();
}

void Progress::show() const {
  const std::string counts = fmt::format("{}/{} operators, {} failing", done_, total_, failed_);
  if (!has_bar_) {
    std::cerr << counts << '\n';
    return;
  }
  constexpr std::size_t kWidth = 30;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(shown_ - start_).count();
  std::cerr << fmt::format("\r[{:<{}}] {}:{:02} {}", std::string(kWidth * done_ / total_, '='), kWidth,
                           seconds / 60, seconds % 60, counts)
            << std::flush;
}

bool use_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

}  // namespace opvet
