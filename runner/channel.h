#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace opvet {

using Clock = std::chrono::steady_clock;

/// Whole messages over one end of a socket pair, which it owns.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  int descriptor() const { return descriptor_; }

  /// Holds the message back until the next `send`.
  void queue(std::string_view message);

  /// False if the other side is gone.
  bool send(std::string_view message);

  /// Blocks. Nothing if the other side is gone.
  std::optional<std::string> receive();

  /// Whether `receive` has something to say before the time is up.
  bool wait(Clock::duration patience) const;

 private:
  bool fill(std::size_t wanted);

  int descriptor_;
  std::string outgoing_;
  std::string buffer_;
};

}  // namespace opvet
