#include "reports/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>

#include "model/error.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

[[noreturn]] void fail(const std::string& path, int error) {
  throw InputError(fmt::format("cannot write {}: {}", path, std::generic_category().message(error)));
}

struct Destination {
  fs::path file;  ///< With symbolic links followed.
  bool stream = false;
};

Destination destination_of(const std::string& path) {
  if (path.empty()) throw InputError("cannot write to an empty path");
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status) || path.ends_with('/')) fail(path, EISDIR);
  if (error && status.type() != fs::file_type::not_found) fail(path, error.value());
  if (fs::exists(status)) {
    if (::access(path.c_str(), W_OK) != 0) fail(path, errno);
    if (!fs::is_regular_file(status)) return {path, true};
  }
  fs::path file = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(file, error); ++links) {
    // A link to an open descriptor: replacing the file behind it would cut off whoever holds it.
    if (fs::canonical(file.parent_path(), error).string().starts_with("/proc/")) return {path, true};
    file = file.parent_path() / fs::read_symlink(file, error);
  }
  return {file, false};
}

/// Returns 0 or an errno value.
int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

/// Our own standard streams are written through their descriptors, which know where the output has got to.
int open_stream(const std::string& path) {
  struct stat wanted = {};
  if (::stat(path.c_str(), &wanted) != 0) return -1;
  for (const int own : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status = {};
    if (::fstat(own, &status) == 0 && status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino) {
      std::fflush(nullptr);
      return ::dup(own);
    }
  }
  return ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

/// Writes `text` to a new file beside `file`, and returns its path.
fs::path write_beside(const fs::path& file, const std::string& path, std::string_view text) {
  fs::path draft =
      file.parent_path() / fmt::format(".opvet-{}-{:08x}.tmp", ::getpid(), std::random_device{}());
  const int descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail(path, errno);
  if (struct stat old = {}; ::stat(file.c_str(), &old) == 0) ::fchmod(descriptor, old.st_mode & 0777U);
  int error = write_all(descriptor, text);
  if (error == 0 && ::fsync(descriptor) != 0 && errno != EINVAL) error = errno;
  if (::close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) {
    ::unlink(draft.c_str());
    fail(path, error);
  }
  return draft;
}

}  // namespace

void try_output_path(const std::string& path) {
  const Destination destination = destination_of(path);
  // One byte is enough to notice a disk that is full already.
  if (!destination.stream) ::unlink(write_beside(destination.file, path, "\n").c_str());
}

void write_atomically(const std::string& path, std::string_view text) {
  const Destination destination = destination_of(path);
  if (destination.stream) {
    const int descriptor = open_stream(path);
    if (descriptor < 0) fail(path, errno);
    const int error = write_all(descriptor, text);
    ::close(descriptor);
    if (error != 0) fail(path, error);
    return;
  }
  const fs::path draft = write_beside(destination.file, path, text);
  if (::rename(draft.c_str(), destination.file.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    fail(path, error);
  }
}

/// The lock is on the folder, since the file itself is replaced, or does not exist yet.
UpdateLock::UpdateLock(const std::string& path)
    : folder_(::open(fs::absolute(destination_of(path).file).parent_path().c_str(),
                     O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (folder_ < 0) fail(path, errno);
  // A file system without locks still gets its update.
  while (::flock(folder_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

UpdateLock::~UpdateLock() { ::close(folder_); }

}  // namespace opvet
