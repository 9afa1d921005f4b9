// What the checks of transforms have in common.
#pragma once

#include "checker/compare/agree.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/others.h"

namespace opvet {

/// One way to run a call, for its findings.
struct Transformation {
  Rule rule;
  std::string how;  ///< `under vmap over x`
  Indices slots;    ///< Those differentiated.
  /// The composite check that would show why it raises.
  void (*composite)(const Trial& trial, Findings& findings) = nullptr;
  std::string concerns;
  std::string doubt;  ///< Why no caller might do this.
};

/// The call with zeros in new memory, which a transform allocates in other ways. Null, with the reason, if it
/// is not one for the transforms.
Variant transformable(const Trial& trial, std::vector<Value> values, Findings& findings);

/// False, with the reason, for PyTorch's `out=` forms.
bool is_seen_by_tracers(const Trial& trial, Findings& findings);

/// Whether fake tensors give the call's dtypes and shapes. If not, that is the meta check's to report, and
/// this gives the reason. A composite is tried anyway if it needs its values.
bool can_be_traced(const Trial& trial, Findings& findings);

/// Reports what only the transformed call raised, unless it is a refusal or something that PyTorch lacks.
void report_raise(const Trial& trial, const Transformation& transformation, const Raised& raised,
                  Findings& findings);

/// Compares, and reports a difference or a raise. True if they agree.
bool compare_with_eager(const Attempt<Outputs>& actual, const Reference& eager,
                        const Transformation& transformation, Findings& findings,
                        const Trial* blamed = nullptr);

/// One element of batched outputs.
Attempt<Outputs> element_of(Attempt<Outputs> batched, std::int64_t index);

}  // namespace opvet
