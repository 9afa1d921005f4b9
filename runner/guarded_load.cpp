#include "runner/guarded_load.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>

#include "model/error.h"
#include "model/text.h"
#include "runner/child.h"
#include "runner/fatal_signals.h"

namespace opvet {
namespace {

const std::string* being_loaded = nullptr;

[[noreturn]] void give_up(const std::string& cause) {
  fmt::print(stderr, "error: cannot load {}: {}\n", *being_loaded, cause);
  _exit(2);
}

/// Puts back the handlers that were there before.
class Handlers {
 public:
  explicit Handlers(const std::string& library)
      : terminate_(std::set_terminate(
            [] { give_up("it threw while it was loading" + describe_uncaught_exception()); })) {
    [[maybe_unused]] static const int registered = std::atexit([] {
      if (being_loaded != nullptr) give_up("it called exit() while it was loading");
    });
    being_loaded = &library;
  }

  ~Handlers() {
    std::set_terminate(terminate_);
    being_loaded = nullptr;
  }

  Handlers(const Handlers&) = delete;
  Handlers& operator=(const Handlers&) = delete;

 private:
  std::terminate_handler terminate_;
};

}  // namespace

void guarded_load(const std::string& library, const std::function<void()>& load) {
  const Handlers handlers(library);
  try {
    catch_fatal_signals_during(load, [](int number) {
      give_up("it crashed with " + describe_wait_status(number) + " while it was loading");
    });
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("cannot load {}: {}", library, first_line(error.what())));
  }
}

}  // namespace opvet
