// An operator's first derivative as a subject of its own, whose derivatives are the operator's second.
#pragma once

#include "checker/derivatives/derivatives.h"

namespace opvet {

class FirstDerivative {
 public:
  enum class Mode : std::uint8_t {
    Backward,  ///< It takes the operator's arguments and incoming gradients, and returns the gradients.
    Forward,   ///< It takes the arguments, and returns the tangents for fixed ones of theirs.
  };

  /// Keeps the reference. The trial's backward must run.
  FirstDerivative(const Trial& precise, Mode mode);

  /// Its slots are the operator's, and then the incoming gradients. Its graph reaches each differentiated
  /// one, even if the formula's does not, so that a second derivative that is silently zero gets compared.
  const Trial& trial() const { return *trial_; }

 private:
  Subject subject_;
  SideMonitor monitor_;
  std::optional<Trial> trial_;
};

/// The operator's gradients for random incoming ones, with the graph that computed them.
Attempt<Graph> record_backward(const Trial& trial);

}  // namespace opvet
