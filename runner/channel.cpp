#include "runner/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

namespace opvet {

Channel::~Channel() { close(descriptor_); }

void Channel::queue(std::string_view message) {
  const std::size_t size = message.size();
  outgoing_.append(reinterpret_cast<const char*>(&size), sizeof size).append(message);
}

bool Channel::send(std::string_view message) {
  queue(message);
  const std::string frames = std::exchange(outgoing_, {});
  for (std::string_view rest = frames; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

bool Channel::fill(std::size_t wanted) {
  std::array<char, 1 << 15> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (buffer_.size() < wanted) {
    const ssize_t got = read(descriptor_, block.data(), block.size());
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) buffer_.append(block.data(), static_cast<std::size_t>(got));
  }
  return true;
}

std::optional<std::string> Channel::receive() {
  std::size_t size = 0;
  if (!fill(sizeof size)) return std::nullopt;
  std::memcpy(&size, buffer_.data(), sizeof size);
  if (!fill(sizeof size + size)) return std::nullopt;
  std::string message = buffer_.substr(sizeof size, size);
  buffer_.erase(0, sizeof size + size);
  return message;
}

bool Channel::wait(Clock::duration patience) const {
  if (!buffer_.empty()) return true;
  pollfd watched{descriptor_, POLLIN, 0};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp<Clock::duration>(patience, {}, std::chrono::hours(1)));
  return poll(&watched, 1, static_cast<int>(milliseconds.count())) > 0;
}

}  // namespace opvet
