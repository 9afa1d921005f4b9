#pragma once

#include "model/run.h"

namespace opvet {

class Trial;

/// Every wrapped/plain choice of the tensor arguments.
Outcome check_forward(const Trial& trial, OperatorResult& result);

/// Everything wrapped, the results of factories too.
Outcome check_mode(const Trial& trial, OperatorResult& result);

/// Every choice of inputs and incoming gradients.
Outcome check_backward(const Trial& trial, OperatorResult& result);

/// Every choice of primals and tangents.
Outcome check_forward_ad(const Trial& trial, OperatorResult& result);

/// The backward of the backward, on choices that cover every pair of inputs and incoming gradients.
Outcome check_double_backward(const Trial& trial, OperatorResult& result);

}  // namespace opvet
