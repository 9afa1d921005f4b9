// How code below runner/ has calls executed. It never sees a process: a crash or a hang is just an answer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/run.h"

namespace opvet {

enum class ProbeDepth : std::uint8_t {
  Forward,   ///< Outputs come without their data.
  Data,      ///< Outputs come with it.
  Backward,  ///< As Forward, and backward is tried as well.
};

/// What one plain execution showed.
struct Probe {
  enum class Answer : std::uint8_t { Accepted, Rejected, Died };

  Answer answer = Answer::Rejected;
  std::string error;
  std::vector<Value> outputs;   ///< One for each return value; an undefined tensor is None.
  bool finite = true;           ///< No output holds a NaN or an infinity.
  bool differentiable = false;  ///< Backward ran; only with ProbeDepth::Backward.

  bool accepted() const { return answer == Answer::Accepted; }
};

struct CheckRequest {
  /// How many of the operator's calls came before. Checks may derive fewer variants from later ones.
  std::int64_t position = 0;
  std::string only_check;  ///< Empty: every selected check.
  bool fresh_worker = false;
  double timeout = 0;  ///< Seconds; 0 is the run's.
};

class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs any operator once. If the call dies, the runner itself files the `runtime/*` finding.
  virtual Probe probe(const Call& call, ProbeDepth depth) = 0;

  /// Runs the checks on one call. The result has `calls` or `rejected` at 1, unless the plain run died.
  virtual OperatorResult check(const Call& call, const CheckRequest& request) = 0;
};

}  // namespace opvet
