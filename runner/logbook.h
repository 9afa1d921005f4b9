#pragma once

#include <optional>
#include <string>

#include "model/call.h"
#include "runner/channel.h"
#include "subclass_wrapper/backtrace.h"

namespace opvet {

/// What a worker is doing, kept in memory that it shares with its supervisor so that it outlives the worker.
class Logbook {
 public:
  Logbook();
  ~Logbook();
  Logbook(const Logbook&) = delete;
  Logbook& operator=(const Logbook&) = delete;

  /// Forgets the last request and starts the clock.
  void clear();

  // The worker writes; those that note or forget are safe in a signal handler.
  void start_check(std::string_view check);
  /// An execution starts or ends. Either restarts the clock.
  void set_running(bool running);
  void set_call(const Call& call);
  /// Of the call with its results, as far as the worker knows.
  void set_elements(std::int64_t elements);
  /// It keeps the first that it notes.
  void note_frames();
  void forget_frames();
  void note_script(const Location& script);
  void note_last_words(std::string_view words);

  Clock::time_point started() const;
  bool is_running() const;

  // These are read once the worker is dead.
  std::string check() const;
  std::optional<Call> call() const;
  std::int64_t elements() const;
  Backtrace backtrace() const;
  std::string last_words() const;

 private:
  struct Pages;
  Pages* pages_;
};

}  // namespace opvet
