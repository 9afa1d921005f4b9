#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <optional>
#include <string>

#include "op_registry/claims.h"
#include "op_registry/operator_info.h"
#include "op_registry/tensors/arguments.h"

namespace opvet {

/// Replaces the arguments on the stack with the results.
using Invoke = std::function<void(torch::jit::Stack&)>;

/// What is checked: a dispatcher operator or any callable.
struct Subject {
  OperatorInfo info;
  Claims claims;
  std::optional<c10::OperatorHandle> handle;  ///< Absent for a callable.

  Invoke invoke;

  /// Optional, in place of the default comparison of two tensors: what differs, or nothing.
  std::function<std::optional<std::string>(const at::Tensor& actual, const at::Tensor& expected)> compare;

  /// Optional: computes what it should, from the same arguments.
  Invoke reference;
  std::string why_no_reference;  ///< If its spec names one that cannot be had here.

  /// Where it runs, if not on CPU. Checks see CPU tensors all the same: `execute` carries them there and
  /// back.
  std::optional<c10::Device> device;

  bool is_random() const { return claims.random || info.has_tag("nondeterministic_seeded"); }

  /// No derivative is registered. Gradients may still flow through the ATen calls in its kernel, but only by
  /// accident, and never under a subclass.
  bool lacks_autograd_kernel() const;

  /// Tracers see the operators that it calls, and not the subject itself.
  bool is_traced_through() const { return !handle || info.is_composite(); }
};

/// The dispatcher's operator or the Python subject that `info` describes.
Subject operator_subject(const OperatorInfo& info, Claims claims = {});

/// Takes over the claims, the writes and the reference that they name.
void adopt_claims(Subject& subject, Claims claims);

/// A callable that takes the arguments named. It declares no writes or views unless the caller marks them.
Subject callable_subject(std::string name, const std::vector<std::string>& argument_names, Invoke invoke);

}  // namespace opvet
