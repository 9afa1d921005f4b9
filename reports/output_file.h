// Writing files so that a failure never leaves half of one. All of it throws InputError.
#pragma once

#include <string>
#include <string_view>

namespace opvet {

/// Finds out, before the work is done, whether `path` can be written. It changes nothing.
void try_output_path(const std::string& path);

/// Replaces the file in one step, keeping its permissions and any symbolic link to it. Pipes and devices,
/// `/dev/stdout` among them, are written as streams.
void write_atomically(const std::string& path, std::string_view text);

/// While it lives, no other process gets one for the same file. For reading a file and then replacing it.
class UpdateLock {
 public:
  explicit UpdateLock(const std::string& path);
  ~UpdateLock();
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;

 private:
  int folder_;
};

}  // namespace opvet
