#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/rules.h"

namespace opvet {

/// Follows this thread's dispatched calls, on plain tensors too, through the profiler's callbacks.
class CallTrace {
 public:
  CallTrace();
  ~CallTrace();
  CallTrace(const CallTrace&) = delete;
  CallTrace& operator=(const CallTrace&) = delete;

  /// The calls now under way, each after the finished calls of its caller.
  const std::vector<std::string>& calls() const { return calls_; }

  struct Culprits {
    /// The call that broke the rule. An in-place operator stands for the writes that it and its formulas
    /// make.
    std::string offender;
    /// The innermost operator that chose to make it, or PyTorch's own derivative formula (`MulBackward0`).
    /// Empty if the author's formula or a callable did.
    std::string cause;
  };
  Culprits culprits(Rule rule, const std::string& intercepted, const std::string& subject) const;

 private:
  struct Open {
    std::size_t index;  ///< In `calls_`.
    bool is_operator;
    std::string formula;  ///< Its name, if it is one of PyTorch's.
  };

  void enter(std::string name, bool is_operator);
  void leave();

  std::vector<std::string> calls_;
  std::vector<Open> open_;
  CallTrace* outer_;
  std::uint64_t callback_;
};

}  // namespace opvet
