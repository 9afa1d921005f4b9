// The checks, for the table in checker/checks.cpp. A check only observes: it executes, varies, differentiates
// and compares through the folders beside this one, and tells `findings` what it saw.
#pragma once

#include "model/run.h"
#include "model/settings.h"
#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

class Findings;
class Trial;

// composite/: the call on wrapped tensors, against plain ones.
/// Every wrapped/plain choice of the tensor arguments.
void check_forward(const Trial& trial, Findings& findings);
/// Everything wrapped, the results of factories too.
void check_mode(const Trial& trial, Findings& findings);
/// Every choice of inputs and incoming gradients.
void check_backward(const Trial& trial, Findings& findings);
/// Every choice of primals and tangents.
void check_forward_ad(const Trial& trial, Findings& findings);
/// The backward of the backward, on choices that cover every pair of inputs and incoming gradients.
void check_double_backward(const Trial& trial, Findings& findings);

// meta/
/// What the Meta or fake kernel infers. It takes rejected calls.
void check_meta(const Trial& trial, Findings& findings);
/// That kernel alone, as are the two below of this name, for a call that cannot be executed here.
void check_meta_unexecuted(const Trial& trial, Findings& findings);

// dtype/
/// The dtypes and shapes that the operator's claims declare.
void check_declared(const Trial& trial, Findings& findings);
void check_declared_unexecuted(const Trial& trial, Findings& findings);
void name_declared_rules(const OperatorInfo& info, const Claims& claims, DtypeTable& table);
/// Whether a pointwise operator promotes as PyTorch's do.
void check_promotion(const Trial& trial, Findings& findings);
/// Names the rule that fits the table, for each output that declares none.
void name_observed_rules(const OperatorInfo& info, const Claims& claims, DtypeTable& table);
/// Whether the functional, in-place and `out=` forms take the same dtypes. It takes rejected calls.
void check_overloads(const Trial& trial, Findings& findings);
/// The call under CPU autocast. It takes rejected calls.
void check_autocast(const Trial& trial, Findings& findings);
/// The dtypes of gradients and tangents, and both derivatives on every combination that forward accepts.
void check_grad_dtype(const Trial& trial, Findings& findings);

// backend/
/// Results and gradients on the settings' device against those on CPU.
void check_backend(const Trial& trial, Findings& findings);

// autograd/
/// A derivative is registered, and runs in both modes.
void check_autograd(const Trial& trial, Findings& findings);
/// Gradients and tangents agree with finite differences.
void check_gradient(const Trial& trial, Findings& findings);
/// The derivatives of backward and of forward AD agree with finite differences.
void check_second(const Trial& trial, Findings& findings);

/// Backward leaves the incoming gradients, the arguments and what forward saved as they were.
void check_backward_writes(const Trial& trial, Findings& findings);

// schema/
/// Writes and aliases are those that the schema declares.
void check_schema(const Trial& trial, Findings& findings);

/// A write moves the version counter on.
void check_version(const Trial& trial, Findings& findings);
/// Each argument that is declared as written is, on some call.
void check_unused_write(const Trial& trial, Findings& findings);
/// Arguments that share memory are rejected, or give what copies do.
void check_overlap(const Trial& trial, Findings& findings);

// layout/
/// Outputs and gradients are the same in every layout.
void check_layout(const Trial& trial, Findings& findings);
/// Outputs and gradients are the same whatever new memory holds.
void check_uninitialized(const Trial& trial, Findings& findings);
/// Outputs and gradients are the same whatever lies beside the arguments in memory.
void check_bounds(const Trial& trial, Findings& findings);

// values/
/// Outputs, written arguments and gradients are the reference's, in every dtype.
void check_reference(const Trial& trial, Findings& findings);
/// In lower precisions and under autocast they are near the operator's own in its highest.
void check_precision(const Trial& trial, Findings& findings);
/// A pointwise operator gives equal elements equal results.
void check_position(const Trial& trial, Findings& findings);
/// The results are those that a baseline recorded.
void check_changed(const Trial& trial, Findings& findings);

// state/
/// Identical executions give the same, with several threads too.
void check_determinism(const Trial& trial, Findings& findings);
/// Other calls change neither its results nor its gradients.
void check_history(const Trial& trial, Findings& findings);
/// It leaves PyTorch's settings and the generator's seed alone.
void check_global(const Trial& trial, Findings& findings);
/// It keeps no more tensor memory after each call.
void check_leak(const Trial& trial, Findings& findings);

// transform/: the real transforms, against eager.
/// Each choice of batched arguments, against a loop.
void check_vmap(const Trial& trial, Findings& findings);
/// Batched incoming gradients and tangents, against a loop.
void check_batched_derivatives(const Trial& trial, Findings& findings);
/// Its writes and views, under functionalization.
void check_functionalize(const Trial& trial, Findings& findings);
/// One trace with symbolic sizes, against real calls of other sizes.
void check_symbolic(const Trial& trial, Findings& findings);
void check_symbolic_unexecuted(const Trial& trial, Findings& findings);
/// Results and gradients under AOTAutograd.
void check_compile(const Trial& trial, Findings& findings);
/// Its registered decompositions.
void check_decomposition(const Trial& trial, Findings& findings);

}  // namespace opvet
