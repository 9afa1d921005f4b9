// What the checks of values have in common.
#pragma once

#include "checker/compare/accuracy.h"
#include "checker/derivatives/failure.h"

namespace opvet {

/// The trial's plain results. Returned numbers count as 0-dim tensors, if no tensor is returned.
Attempt<Outputs> observe_results(const Trial& trial);

/// The gradients for seeded incoming ones that every floating dtype holds exactly. It keeps `analysis`.
/// `outputs` limits the outputs that get one.
Observer gradient_observer(const Trial& checked, const Derivatives& analysis, Indices outputs);

/// `in bfloat16`, `under bfloat16 autocast`
std::string precision_words(const Trial& trial);

/// What one comparison is, for its findings.
struct Comparison {
  Rule rule;
  std::string lead;  ///< It continues the operator's name: `differs from its reference`.
  Indices slots;     ///< Those differentiated.
};

/// Tells `findings` of the agreement, and gives the sightings, if it differs.
std::vector<Sighting*> report(const Trial& trial, const Agreement& agreement, const Comparison& comparison,
                              Findings& findings);

}  // namespace opvet
