// A derivative that raises is one fault under one rule, whichever check meets it.
#pragma once

#include "checker/derivatives/derivatives.h"
#include "checker/judge/findings.h"

namespace opvet {

/// Reports what the pass raised, unless that is a refusal. The rule follows from what makes it work again:
///
///     no autocast            dtype/autocast
///     contiguous arguments   layout/strided
///     one dtype throughout   dtype/grad
///     none of these          autograd/raises
///
/// `analysis` is of this trial, or of the one that it is a variant of.
void report_failure(const Trial& trial, const Derivatives& analysis, const Pass& pass, const Raised& raised,
                    Findings& findings);

/// Gives the check its reason. A `raise` that does not say that the case is left out may have been meant
/// never to happen, so it is noted, even if other calls have a derivative.
void report_refusal(const Trial& trial, const Indices& slots, const Raised& raised, Findings& findings);

/// Runs the pass, and counts it as compared or reports its failure. True if it ran.
bool try_pass(const Trial& trial, const Derivatives& analysis, const Pass& pass, Findings& findings);

/// Reports a fault on a call that marks `slots` as requiring grad, so that it shows without variants too.
Sighting& derivative_fault(const Trial& trial, const Indices& slots, const Fault& fault, Findings& findings,
                           std::optional<Raised> raised = {});

/// Whether backward runs. If not, it gives the check its reason.
bool has_backward(const Trial& trial, Findings& findings);

}  // namespace opvet
