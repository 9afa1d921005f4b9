#pragma once

namespace opvet {

/// While it lives, this thread's parallel regions use so many threads. Other threads keep their own count,
/// which they would not with at::set_num_threads.
class Threads {
 public:
  explicit Threads(int count);
  ~Threads();
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

 private:
  int outer_;
};

}  // namespace opvet
