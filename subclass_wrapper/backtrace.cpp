#include "subclass_wrapper/backtrace.h"

#include <c10/util/Backtrace.h>
#include <c10/util/Exception.h>
#include <c10/util/Logging.h>
#include <unwind.h>

#include <array>
#include <atomic>

namespace opvet {
namespace {

constexpr std::size_t kMostFrames = 128;

/// The constructor's own frame lies a little below its caller's.
constexpr std::uintptr_t kBoundarySlack = 256;

thread_local std::uintptr_t boundary = 0;
std::atomic<Location (*)()> script_locator = nullptr;

/// Rides inside a c10::Error in place of its text backtrace, which takes milliseconds to symbolise.
class CarriedBacktrace final : public c10::LazyValue<std::string> {
 public:
  const std::string& get() const override { return text_; }
  const Backtrace& backtrace() const { return backtrace_; }

 private:
  Backtrace backtrace_ = Backtrace::capture();
  std::string text_;
};

/// c10::Error hides what it carries, but keeps it alive.
thread_local std::weak_ptr<CarriedBacktrace> last_carried;

bool install_fetcher() {
  c10::SetStackTraceFetcher(std::function<c10::Backtrace()>([]() -> c10::Backtrace {
    if (boundary == 0) return c10::get_lazy_backtrace(/*frames_to_skip=*/1);
    auto carried = std::make_shared<CarriedBacktrace>();
    last_carried = carried;
    return carried;
  }));
  return true;
}

struct Walk {
  std::span<std::uintptr_t> frames;
  std::size_t count = 0;
  bool on_thread_stack = false;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* context, void* state) {
  constexpr std::uintptr_t kLargestStack = std::uintptr_t{64} << 20;
  auto& walk = *static_cast<Walk*>(state);
  // A signal handler's first frames are on another stack, which may lie above the boundary.
  const std::uintptr_t stack = _Unwind_GetCFA(context);
  if (walk.on_thread_stack && stack > boundary) return _URC_END_OF_STACK;
  walk.on_thread_stack = boundary != 0 && boundary - stack < kLargestStack;
  int at_instruction = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(context, &at_instruction);
  if (address == 0 || walk.count == walk.frames.size()) return _URC_END_OF_STACK;
  walk.frames[walk.count++] = at_instruction != 0 ? address : address - 1;
  return _URC_NO_REASON;
}

}  // namespace

std::size_t capture_frames(std::span<std::uintptr_t> frames) {
  Walk walk{frames};
  _Unwind_Backtrace(visit_frame, &walk);
  return walk.count;
}

Backtrace Backtrace::capture() {
  std::array<std::uintptr_t, kMostFrames> frames{};
  const auto captured = std::span(frames).first(capture_frames(frames));
  const auto locate = script_locator.load();
  return {{captured.begin(), captured.end()}, locate != nullptr ? locate() : Location{}};
}

void set_script_locator(Location (*locate)()) { script_locator = locate; }

const Backtrace* backtrace_of(const std::exception& error) {
  const auto carried = dynamic_cast<const c10::Error*>(&error) != nullptr ? last_carried.lock() : nullptr;
  return carried != nullptr ? &carried->backtrace() : nullptr;
}

BacktraceBoundary::BacktraceBoundary() : outer_(boundary) {
  [[maybe_unused]] static const bool installed = install_fetcher();
  boundary = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) + kBoundarySlack;
}

BacktraceBoundary::~BacktraceBoundary() { boundary = outer_; }

}  // namespace opvet
