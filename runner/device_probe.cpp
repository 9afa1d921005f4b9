#include "runner/device_probe.h"

#include <fmt/format.h>

#include "checker/run/device.h"
#include "model/error.h"
#include "model/text.h"
#include "runner/child.h"

namespace opvet {
namespace {

constexpr std::chrono::seconds kPatience(120);
constexpr std::string_view kWorks = "works";

}  // namespace

void require_device(const std::string& name, const Host& host) {
  prepare_device(name);
  if (is_cpu(name)) return;
  Child child(host, [&](Channel& channel) {
    try {
      start_device(name);
      channel.send(kWorks);
    } catch (const InputError& error) {
      channel.send(error.what());
    }
  });
  if (!child.channel().wait(kPatience)) {
    throw InputError(fmt::format("device '{}' does not start within {} s", name, kPatience.count()));
  }
  const auto answer = child.channel().receive();
  if (!answer)
    throw InputError(
        fmt::format("starting device '{}' ends in {}", name, describe_wait_status(child.stop())));
  if (*answer == kWorks) return;
  const bool was_started = mentions(*answer, {"forked subprocess"});
  throw InputError(*answer + (was_started
                                  ? "; an imported module starts the device, which workers cannot inherit, "
                                    "so start it on first use or check with opvet.check"
                                  : ""));
}

}  // namespace opvet
