// A call made fit for finite differences, and their verdict on it.
#pragma once

#include "checker/derivatives/verdict.h"
#include "checker/variants/vary.h"

namespace opvet {

/// The call with its differentiated slots marked, and each in memory of its own so that it can be moved
/// alone. A layout that opvet chose is left to the layout check, and so is uninitialised memory to its own.
/// Null if backward then does not run.
Variant prepare(const Trial& trial, std::vector<Value> values, const Context& context);

/// The same in the highest precision that the operator takes.
Variant most_precise(const Trial& trial);

/// Whether the slot has numbers to move, and results to watch. Of a long list, the first tensors stand for
/// the rest.
bool can_be_judged(const Trial& precise, std::size_t slot);

/// On extreme values finite differences may measure a trend and not the slope, and the operator itself may
/// overflow. There a formula is wrong only if it is on ordinary ones too.
Judgement judge_argument(const Trial& precise, std::size_t slot, const std::vector<Pass>& passes);

}  // namespace opvet
