// state/leak: the same call over and over, with nothing kept of it.
#include <fmt/format.h>

#include "checker/checks/all.h"
#include "checker/derivatives/failure.h"
#include "checker/run/interpreter.h"
#include "checker/run/live_memory.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

/// Memory must grow over each of these numbers of calls in turn. A cache of the last thousand calls is full
/// before the last starts.
constexpr auto kStretches = std::to_array({2, 8, 1024, 32});
/// What has leaked this much need not be waited for.
constexpr std::int64_t kMostBytes = 256 << 20;

/// What each call leaves behind, in bytes.
std::int64_t leak_of(const std::function<void()>& call) {
  const LiveMemory memory;
  call();
  std::int64_t each = 0;
  for (const int stretch : kStretches) {
    const std::int64_t before = memory.bytes();
    if (before + (each * stretch) > kMostBytes) break;
    for (int run = 0; run < stretch; ++run) call();
    if (memory.bytes() > before) interpreter().collect_garbage();
    each = (memory.bytes() - before) / stretch;
    if (each <= 0) return 0;
  }
  return each;
}

}  // namespace

void check_leak(const Trial& trial, Findings& findings) {
  if (!gets_costly_checks(trial)) return findings.not_applicable("it runs on a few calls only");
  const auto leaks = [&](std::string_view when, const Indices& slots, const std::function<void()>& call) {
    const std::int64_t bytes = leak_of(call);
    findings.compared();
    if (bytes == 0) return false;
    const Fault fault{Rule::StateLeak, "",
                      fmt::format("keeps {} more bytes of tensors after each call{}", bytes, when)};
    derivative_fault(trial, slots, fault, findings).cause_is_known = true;
    return true;
  };
  const Derivatives& analysis = derivatives(trial);
  const Indices& slots = analysis.slots();
  if (leaks("", {}, [&] { execute(trial); }) || !analysis.runs()) return;
  if (leaks(" on arguments that require grad", slots,
            [&] { record_graph(trial, trial.arguments().fresh(), slots); }))
    return;
  leaks(" and its backward", slots, [&] { analysis.gradients_of(trial); });
}

}  // namespace opvet
