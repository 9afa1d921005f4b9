// A reference is a plain implementation of an operator, which its author says is right.
#pragma once

#include "checker/run/trial.h"

namespace opvet {

/// The reference `module:function` or `namespace::operator`, ready for the arguments of `info`. Throws
/// InputError.
Invoke find_reference(const OperatorInfo& info, const std::string& name);

/// The reference of an accepted trial, as a subject with one result for each of the operator's tensors, in
/// their order. A written argument's is the result in its place, or else the argument as the reference left
/// it. One that the reference does not give is None.
Subject reference_subject(const Trial& trial);

}  // namespace opvet
