// A library whose initialiser fails in the way that HOW_TO_DIE names.
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace {

[[gnu::constructor]] void initialise() {
  const char* setting = std::getenv("HOW_TO_DIE");
  const std::string_view how = setting == nullptr ? "" : setting;
  if (how == "throw") throw std::runtime_error("no licence file");
  if (how == "exit") std::exit(0);
  static_cast<void>(std::raise(SIGSEGV));
}

}  // namespace
