#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "op_registry/executor.h"
#include "op_registry/generator/sketch.h"

namespace opvet {

/// Tries the sketches of one operator, each at most once. It always fills them in with the same data, so what
/// is learnt about an operator doesn't depend on the run's seed.
class Prober {
 public:
  Prober(const OperatorInfo& info, Executor& executor, bool brief = false)
      : info_(info), executor_(executor), brief_(brief) {}

  const OperatorInfo& info() const { return info_; }
  Executor& executor() const { return executor_; }
  /// The operator's spec asks for little effort.
  bool is_brief() const { return brief_; }

  /// The answer stays valid as long as the prober. After a halt, new sketches are rejected untried.
  const Probe& probe(const Sketch& sketch);
  bool accepts(const Sketch& sketch) { return probe(sketch).accepted(); }
  bool has_tried(const Sketch& sketch) const { return answers_.contains(key_of(sketch)); }

  /// The call that `probe` tries.
  std::optional<Call> call_for(const Sketch& sketch) const;

  /// Why nothing more is tried: the operator crashed too often, hung, or reached for a file. Empty until
  /// then.
  const std::string& halt() const { return halt_; }
  /// Lets it go on for that many more crashes, if crashes were why it halted.
  void allow_crashes(int count);

  /// Why the operator cannot run here, once several probes have said so and none was accepted.
  const std::string& why_not_here() const { return why_not_here_; }

  /// It halted only because many costly probes led nowhere.
  bool has_given_up() const;

  /// Whether backward runs on the sketch, and gives gradients that fit.
  bool is_differentiable(const Sketch& sketch);
  /// A kernel checks few sizes, and may show only in backward that they do not fit. From now on such a sketch
  /// counts as rejected.
  void require_fitting_gradients() { depth_ = ProbeDepth::Backward; }

  std::int64_t probes() const { return probes_; }

 private:
  void note_futility(const Probe& answer);

  const OperatorInfo& info_;
  Executor& executor_;
  bool brief_;
  std::unordered_map<std::string, Probe> answers_;
  Probe untried_;
  std::string halt_;
  bool halted_for_good_ = false;
  int crashes_left_ = 0;
  std::int64_t probes_ = 0;
  ProbeDepth depth_ = ProbeDepth::Forward;
  std::string why_not_here_;
  int futility_ = 0;
  bool has_accepted_ = false;
};

/// The elements of all the outputs, added up.
std::int64_t output_elements(const Probe& probe);

/// How much a check can learn from a call: 0 if rejected, then more for outputs that are not empty, and
/// finite.
int merit_of(const Probe& probe);
inline constexpr int kFullMerit = 4;

}  // namespace opvet
