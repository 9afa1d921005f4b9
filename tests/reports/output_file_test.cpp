#include "reports/output_file.h"

#include <sys/resource.h>

#include <csignal>

#include "model/text.h"
#include "tests/reports/samples.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST(OutputFile, ReplacesTheFileBehindALinkAndKeepsItsPermissions) {
  const ScratchFolder folder;
  const std::string file = folder.write("real", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder.path("link"));
  write_atomically(folder.path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_EQ(read_text_file(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(folder.size(), 2);
}

TEST(OutputFile, TryingAPathLeavesNothingBehindAndRefusesABadOne) {
  const ScratchFolder folder;
  try_output_path(folder.path("run.json"));
  EXPECT_EQ(folder.size(), 0);
  EXPECT_THAT(refusal_of([&] { try_output_path(folder.path("no/run.json")); }),
              HasSubstr("no/run.json: No such file"));
  EXPECT_THAT(refusal_of([&] { try_output_path(folder.path()); }), HasSubstr("Is a directory"));
}

TEST(OutputFile, AWriteThatRunsOutOfRoomKeepsTheOldFile) {
  const ScratchFolder folder;
  const std::string file = folder.write("run.json", "old");
  rlimit before = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small = {.rlim_cur = 8, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string refusal = refusal_of([&] { write_atomically(file, std::string(100, 'x')); });
  setrlimit(RLIMIT_FSIZE, &before);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_THAT(refusal, HasSubstr("cannot write " + file));
  EXPECT_EQ(read_text_file(file), "old");
  EXPECT_EQ(folder.size(), 1);
}

TEST(OutputFile, DevicesAreWrittenAsStreams) {
  EXPECT_THAT(refusal_of([] { write_atomically("/dev/full", "x"); }), HasSubstr("No space left on device"));
  testing::internal::CaptureStdout();
  static_cast<void>(std::fputs("before ", stdout));
  write_atomically("/dev/stdout", "text");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "before text");
}

}  // namespace
}  // namespace opvet
