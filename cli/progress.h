#pragma once

#include "model/run.h"
#include "runner/channel.h"

namespace opvet {

/// Shows on standard error how far a run is: a bar on a terminal, and now and then a line of counts in a log.
class Progress {
 public:
  explicit Progress(std::size_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(const OperatorResult& result);

 private:
  void show() const;

  bool has_bar_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

/// Whether standard output is a terminal that wants colour.
bool use_colour();

}  // namespace opvet
