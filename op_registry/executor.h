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
  enum class Answer : std::uint8_t {
    Accepted,
    Rejected,
    Died,
    Hung,
    Unbuildable,
    TooLarge,
    NotHere,  ///< It lacks a device, or something in Triton's interpreter. That says nothing of the call.
  };

  Answer answer = Answer::Rejected;
  std::string error;
  std::vector<Value> outputs;   ///< One for each return value; an undefined tensor is None.
  bool finite = true;           ///< No output holds a NaN or an infinity.
  bool differentiable = false;  ///< Backward ran; only with ProbeDepth::Backward.
  /// What a rejection shows whatever the call, such as a NameError. The runner files it.
  std::vector<Finding> findings;
  std::int64_t bytes = 0;  ///< All the tensor memory that it asked for, which stands for what it costs.
  std::int64_t steps = 0;  ///< The launches, loads and stores in Triton's interpreter, which do so too.
  /// Backward reached outside a tensor, or gave a gradient in another shape: the call's sizes may not fit.
  bool misfits = false;

  bool accepted() const { return answer == Answer::Accepted; }
  bool killed() const { return answer == Answer::Died || answer == Answer::Hung; }
};

/// Who says that the operator should accept a call.
enum class Promise : std::uint8_t {
  Origin,    ///< Its calls file or spec, if it is from one.
  Baseline,  ///< The operator took it when the baseline was made.
  Nobody,    ///< It once showed a fault, and rejecting it is a fair remedy.
};

struct CheckRequest {
  /// How many of the operator's calls came before. Checks may derive fewer variants from later ones.
  std::int64_t position = 0;
  std::string only_check;  ///< Empty: every selected check.
  bool fresh_worker = false;
  double timeout = 0;  ///< Seconds for one execution; 0 is the run's.
  Promise promise = Promise::Origin;
  /// A crash within one of PyTorch's operators is then reported for that operator, with the call that it got.
  bool follows_inner_calls = false;
  std::vector<double> recorded;  ///< What a baseline holds of the call's results.
  bool is_kept = false;          ///< It is run only because a baseline keeps it.
  bool is_too_large = false;  ///< A check ran out of memory or time on it, so only its smaller forms go on.
};

class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs any operator once. If the call dies, the runner itself files the `runtime/*` finding.
  virtual Probe probe(const Call& call, ProbeDepth depth) = 0;

  /// Runs the checks on one call. The result has `calls` or `rejected` at 1, unless the plain run died.
  virtual OperatorResult check(const Call& call, const CheckRequest& request) = 0;

  /// Operators run on the device under test, so they need no CPU kernel.
  virtual bool has_device() const { return false; }
};

}  // namespace opvet
