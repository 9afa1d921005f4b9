#include "subclass_wrapper/debug_info.h"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "model/symbols.h"

namespace opvet {
namespace {

/// What is known of the call in `helper`, in the library that was built as `kind`.
std::vector<std::string> lines_of(const std::string& kind) {
  const char* build = std::getenv("OPVET_BUILD");
  const std::string path = fmt::format("{}/lib/liblines_{}.so", build != nullptr ? build : ".", kind);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) return {dlerror()};
  const char* address = reinterpret_cast<char* (*)()>(dlsym(library, "address_in_helper"))();
  Dl_info module{};
  dladdr(address, &module);
  std::vector<std::string> lines;
  for (const Location& location : source_lines(path, address - static_cast<char*>(module.dli_fbase))) {
    EXPECT_TRUE(std::filesystem::is_regular_file(location.file)) << location.file;
    lines.push_back(fmt::format("{}:{}", function_name(location.function), location.line));
  }
  return lines;
}

TEST(SourceLines, ComeInlinedCallsFirstInEveryKindOfDebugInformation) {
  for (const char* kind : {"g1", "dwarf4", "split", "linked"}) {
    EXPECT_THAT(lines_of(kind), testing::ElementsAre(testing::EndsWith("helper:7"), "address_in_helper:13"))
        << kind;
  }
}

TEST(SourceLines, AreNoneWithoutDebugInformation) {
  EXPECT_THAT(lines_of("none"), testing::IsEmpty());
  EXPECT_THAT(source_lines("absent.so", 1), testing::IsEmpty());
}

}  // namespace
}  // namespace opvet
